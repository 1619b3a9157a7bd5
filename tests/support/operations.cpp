#include "tests/support/operations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <stdexcept>

namespace sluice::testing {
namespace {

constexpr std::array kSiluBounds{2.5, 0.65, 0.55};
constexpr std::array kForwardBounds{4.0, 0.65, 0.55};

sluice_input in(const sluice_output &view) { return std::bit_cast<sluice_input>(view); }

double exact_swish(double x, double beta) {
  if (beta == 0) return x / 2;
  if (beta * x == -HUGE_VAL) return std::copysign(0.0, x);
  return x / (1 + std::exp(-beta * x));
}

Operation any_swiglu(const std::string &name, const std::optional<sluice_gating> &gating) {
  return {name,
          2,
          1,
          kForwardBounds,
          [=](const sluice_context *context, auto v) {
            return sluice_swiglu(context, in(v[0]), in(v[1]), gating ? &*gating : nullptr, v[2]);
          },
          [g = gating.value_or(sluice_gating{1, INFINITY, INFINITY, 0})](auto x, int) {
            const double gate = x[0] > g.gate_max ? g.gate_max : x[0];
            double up = std::abs(x[1]) > g.up_limit ? std::copysign(g.up_limit, x[1]) : x[1];
            if (g.up_offset != 0) up += g.up_offset;
            const double activation = exact_swish(gate, g.beta);
            const bool underflows =
                std::isfinite(gate) && gate != 0 && std::abs(activation) < 0x1p-126;
            return Exact{activation * up, underflows ? std::abs(up) : 0};
          }};
}

}  // namespace

Operation silu() {
  return {
      "silu",
      1,
      1,
      kSiluBounds,
      [](const sluice_context *context, auto v) { return sluice_silu(context, in(v[0]), v[1]); },
      [](auto x, int) { return Exact{exact_swish(x[0], 1)}; }};
}

Operation swish(float beta) {
  return {"swish",
          1,
          1,
          kForwardBounds,
          [=](const sluice_context *context, auto v) {
            return sluice_swish(context, in(v[0]), beta, v[1]);
          },
          [=](auto x, int) { return Exact{exact_swish(x[0], beta)}; }};
}

Operation swiglu() { return any_swiglu("swiglu", std::nullopt); }

Operation swiglu(const std::string &name, const sluice_gating &gating) {
  return any_swiglu(name, gating);
}

const std::vector<Operation> &operations() {
  static const std::vector<Operation> all{silu(), swish(kSwishBeta), swiglu(),
                                          swiglu("swiglu_gpt_oss", sluice_gating_gpt_oss())};
  return all;
}

const Operation &operation(const std::string &name) {
  std::string known;
  for (const Operation &op : operations()) {
    if (op.name == name) return op;
    known += " " + op.name;
  }
  throw std::invalid_argument("unknown op '" + name + "': use one of" + known);
}

double ulp_error(const ElementType &type, double actual, const Exact &exact) {
  // The allowance for underflow, times infinity, admits the NaN of 0 * inf.
  if (std::isinf(exact.multiplier)) return std::isfinite(actual) ? INFINITY : 0;
  if (std::isnan(exact.value) || std::isnan(actual)) {
    return std::isnan(exact.value) && std::isnan(actual) ? 0 : INFINITY;
  }
  if (std::signbit(actual) != std::signbit(exact.value)) return INFINITY;
  if (std::isinf(exact.value)) return std::isinf(actual) ? 0 : INFINITY;
  // An overflow counts as the power of two at which the type's range ends.
  const double end = 2 * type.ulp(INFINITY) * (1 << type.mantissa_bits);
  const double distance =
      std::abs(std::min(std::abs(actual), end) - std::min(std::abs(exact.value), end));
  return std::max(distance - 0x1p-147 * exact.multiplier, 0.0) / type.ulp(exact.value);
}

}  // namespace sluice::testing
