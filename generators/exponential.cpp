#include "generators/exponential.h"

#include <bit>
#include <numbers>
#include <stdexcept>

#include "generators/coefficients.h"

namespace sluice {
namespace {

using Halide::reinterpret;

constexpr float kLog2eHigh = std::numbers::log2e_v<float>;
constexpr auto kLog2eLow = static_cast<float>(std::numbers::log2e - double{kLog2eHigh});
constexpr int kMantissaBits = 23;
constexpr float kExponentBias = 127;

const ExponentialFit &fit_of(ExponentialShape shape) {
  for (const ExponentialFit &fit : kExponentialFits) {
    if (std::ssize(fit.table) == shape.table_size &&
        std::ssize(fit.coefficients) == shape.degree + 1)
      return fit;
  }
  throw std::runtime_error("no exponential has " + std::to_string(shape.table_size) +
                           " entries and degree " + std::to_string(shape.degree) +
                           ": add it to fit_coefficients.py");
}

// Adding this rounds to a multiple of 1 / N. The sum's lowest bits are then a table index, and
// those above them an exponent. With no table to supply that exponent's bias, this does.
float rounder_for(const ExponentialFit &fit) {
  const auto size = static_cast<float>(fit.table.size());
  return 0x1.8p23F / size + (size == 1 ? kExponentBias : 0);
}

// One shift moves the exponent into place, and the index into the mantissa. So each entry is stored
// with its own index taken off.
Expr power_of(const Expr &rounded, const ExponentialFit &fit) {
  const int shift = kMantissaBits - std::countr_zero(fit.table.size());
  const Expr bits = reinterpret<uint32_t>(rounded);
  if (fit.table.size() == 1) return reinterpret<float>(bits << shift);
  std::vector<Expr> args{bits};
  for (uint32_t index = 0; const float entry : fit.table)
    args.emplace_back(std::bit_cast<uint32_t>(entry) - (index++ << shift));
  return reinterpret<float>((bits << shift) + primitive(Primitive::table_entry, bits.type(), args));
}

// By Horner's rule, without the steps that the fit has made trivial.
Expr polynomial_of(const Expr &p, const std::vector<float> &coefficients) {
  Expr sum = coefficients.back();
  for (size_t i = coefficients.size() - 1; i-- > 0;) {
    if (coefficients[i] != 0) {
      sum = mul_add(sum, p, coefficients[i]);
    } else {
      sum = Halide::Internal::is_const_one(sum) ? p : sum * p;
    }
  }
  return sum;
}

}  // namespace

ExponentialShape Method::shape_for(Element accuracy) const {
  if (accuracy == Element::f32) return f32;
  return accuracy == Element::f16 ? f16 : bf16;
}

Exponential::Exponential(const Expr &x, const Expr &beta, const Expr &shift, Element accuracy,
                         const Method &method) {
  const Expr slope = beta * kLog2eHigh;
  const Expr minus_slope = beta * -kLog2eHigh;
  const ExponentialShape shape = method.shape_for(accuracy);
  if (shape.table_size == kHardwareExponential.table_size) {
    power_ = primitive(Primitive::rough_exp2, Halide::Float(32),
                       {mul_add(x, minus_slope, shift * -1.0F)});
    polynomial_ = 1.0F;
    return;
  }
  const ExponentialFit &fit = fit_of(shape);
  omits_one_ = fit.omits_one;
  const float rounder = rounder_for(fit);
  const Expr rounded = method.stage("rounded", mul_add(x, minus_slope, rounder + fit.centre));
  const Expr exponent = rounded - rounder;
  Expr fraction = mul_add(x, slope, exponent);
  if (omits_one_) {
    // Rounding the slope would cost tens of ULP, so what it lost is carried separately.
    const Expr slope_low = mul_add(beta, kLog2eLow, fma(beta, kLog2eHigh, minus_slope));
    fraction = mul_add(x, slope_low, fma(x, slope, exponent));
  }
  polynomial_ = method.stage("polynomial",
                             polynomial_of(method.stage("fraction", fraction), fit.coefficients));
  power_ = method.stage("power", power_of(rounded - shift, fit));
}

Expr Exponential::value() const {
  return omits_one_ ? mul_add(polynomial_, power_, power_) : polynomial_ * power_;
}

Expr Exponential::plus_one() const {
  const Expr sum = mul_add(polynomial_, power_, 1.0F);
  return omits_one_ ? power_ + sum : sum;
}

}  // namespace sluice
