#include "generators/exponential.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "generators/coefficients.h"

namespace sluice {
namespace {

using Halide::reinterpret;

constexpr float kLog2eHigh = std::numbers::log2e_v<float>;
constexpr auto kLog2eLow = static_cast<float>(std::numbers::log2e - double{kLog2eHigh});
constexpr float kLn2High = 0x1.62e4p-1F;
constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - double{kLn2High});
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

// beta * x * log2(e) + exponent
Expr fraction_of(const Expr &x, const Expr &beta, const Expr &exponent, const ExponentialFit &fit) {
  const Expr slope = beta * kLog2eHigh;
  if (!fit.omits_one) return mul_add(x, slope, exponent);
  // Rounding the slope would cost tens of ULP, so what it lost is carried separately.
  const Expr slope_low = mul_add(beta, kLog2eLow, fma(beta, kLog2eHigh, beta * -kLog2eHigh));
  return mul_add(x, slope_low, fma(x, slope, exponent));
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

struct Remainder {
  Expr rough;  // within 3e-4
  Expr exact;
};

// beta * x + exponent * ln 2, without an exact fma. The large terms cancel, so each is the product
// of two short numbers, which is exact. What they leave out is small enough to be rounded.
Remainder remainder_of(const Expr &x, const Expr &beta, const Expr &exponent) {
  if (Halide::Internal::is_const_one(beta)) {
    const Expr rough = mul_add(exponent, kLn2High, x);
    return {rough, mul_add(exponent, kLn2Low, rough)};
  }
  const auto shortened = [](const Expr &value) {
    return reinterpret<float>(reinterpret<uint32_t>(value) & Expr(0xfffff000U));
  };
  const Expr x_high = shortened(x);
  const Expr beta_high = shortened(beta);
  const Expr exact =
      mul_add(exponent, kLn2High, x_high * beta_high) +
      mul_add(x - x_high, beta_high, mul_add(x, beta - beta_high, exponent * kLn2Low));
  return {exact, exact};
}

// The polynomial of degree 6, of r = p * ln 2. Nothing overlaps the vectors of someone else's loop,
// so it takes its terms in pairs, which do not wait for each other. The last term can afford the
// rough remainder, and that second use stops fast math from merging the two steps that made r.
Expr embedded_polynomial(const Remainder &remainder, const ExponentialFit &fit) {
  const auto c = [&](size_t i) {
    return static_cast<float>(fit.coefficients.at(i) * std::pow(std::numbers::log2e, i));
  };
  const Expr &r = remainder.exact;
  const Expr high = mul_add(mul_add(remainder.rough, c(6), c(5)), r, c(4));
  return mul_add(mul_add(high, r * r, mul_add(r, c(3), c(2))), r * r, r * c(1));
}

}  // namespace

ExponentialShape Method::shape_for(Element accuracy) const {
  if (accuracy == Element::f32) return f32;
  return accuracy == Element::f16 ? f16 : bf16;
}

Exponential::Exponential(const Expr &x, const Expr &beta, const Expr &shift, Element accuracy,
                         const Method &method) {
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
  // A shift that never changes is part of the rounder, and so costs nothing.
  const auto fixed_shift = static_cast<float>(Halide::Internal::as_const_float(shift).value_or(0));
  const float rounder = rounder_for(fit) - fixed_shift;
  const Expr rounded = method.stage("rounded", mul_add(x, minus_slope, rounder + fit.centre));
  const Expr exponent = rounded - rounder;
  if (method.is_embedded) {
    polynomial_ = embedded_polynomial(remainder_of(x, beta, exponent), fit);
  } else {
    const Expr fraction = method.stage("fraction", fraction_of(x, beta, exponent, fit));
    polynomial_ = method.stage("polynomial", polynomial_of(fraction, fit.coefficients));
  }
  power_ = method.stage("power", power_of(fixed_shift == 0 ? rounded - shift : rounded, fit));
}

Expr Exponential::value() const {
  return omits_one_ ? mul_add(polynomial_, power_, power_) : polynomial_ * power_;
}

Expr Exponential::plus(float addend) const {
  const Expr sum = mul_add(polynomial_, power_, addend);
  return omits_one_ ? power_ + sum : sum;
}

}  // namespace sluice
