#include "testbed/operations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <stdexcept>

namespace sluice::testing {
namespace {

constexpr std::array kSiluBounds{2.5, 0.65, 0.55};
constexpr std::array kForwardBounds{4.0, 0.65, 0.55};

constexpr std::array kGradientBounds{6.0, 1.0, 1.0};
constexpr std::array kSecondDerivativeBounds{8.0, 1.0, 1.0};
constexpr sluice_gating kPlain{1, INFINITY, INFINITY, 0};

sluice_input in(const sluice_output &view) { return std::bit_cast<sluice_input>(view); }

double exact_swish(double x, double beta) {
  if (beta == 0) return x / 2;
  if (beta * x == -HUGE_VAL) return std::copysign(0.0, x);
  return x / (1 + std::exp(-beta * x));
}

double sigmoid(double t) { return 1 / (1 + std::exp(-t)); }

double logit(double x, double beta) { return beta == 0 && !std::isnan(x) ? 0 : beta * x; }

// An activation of `x`, times something.
Exact scaled(double activation, double x, double multiplier) {
  const bool underflows = std::isfinite(x) && std::abs(activation) < 0x1p-126;
  return {activation * multiplier, underflows ? std::abs(multiplier) : 0};
}

Exact exact_slope(double x, double beta, double multiplier) {
  const double t = logit(x, beta);
  const double s = sigmoid(t);
  const double term = std::isinf(t) ? 0 : s * t * sigmoid(-t);
  Exact exact = scaled(s + std::abs(term), x, multiplier);
  exact.magnitude = exact.value;
  exact.value = (s + term) * multiplier;
  return exact;
}

double gate_of(const sluice_gating &gating, double gate) {
  return gate > gating.gate_max ? gating.gate_max : gate;
}

double up_of(const sluice_gating &gating, double up) {
  if (std::abs(up) > gating.up_limit) up = std::copysign(gating.up_limit, up);
  return gating.up_offset == 0 ? up : up + gating.up_offset;
}

Operation any_swiglu(const std::string &name, const std::optional<sluice_gating> &gating) {
  return {name,
          2,
          1,
          kForwardBounds,
          [=](const sluice_context *context, auto v) {
            return sluice_swiglu(context, in(v[0]), in(v[1]), gating ? &*gating : nullptr, v[2]);
          },
          [g = gating.value_or(kPlain)](auto x, int) {
            const double gate = gate_of(g, x[0]);
            const double activation = exact_swish(gate, g.beta);
            return gate == 0 ? Exact{activation * up_of(g, x[1])}
                             : scaled(activation, gate, up_of(g, x[1]));
          }};
}

Operation any_swiglu_backward(const std::string &name, const std::optional<sluice_gating> &gating) {
  return {name,
          3,
          2,
          kGradientBounds,
          [=](const sluice_context *context, auto v) {
            return sluice_swiglu_backward(context, in(v[0]), in(v[1]), gating ? &*gating : nullptr,
                                          in(v[2]), v[3], v[4]);
          },
          [g = gating.value_or(kPlain)](auto x, int output) {
            const double gate = gate_of(g, x[0]);
            if (output == 0) {
              const double multiplier = up_of(g, x[1]) * x[2];
              return x[0] > g.gate_max ? Exact{0 * multiplier, 0, 0}
                                       : exact_slope(gate, g.beta, multiplier);
            }
            const double activation = exact_swish(gate, g.beta);
            const double multiplier = std::abs(x[1]) > g.up_limit ? 0 * x[2] : x[2];
            return gate == 0 ? Exact{activation * multiplier}
                             : scaled(activation, gate, multiplier);
          }};
}

Operation any_backward_with_result(const std::string &name,
                                   const std::optional<sluice_gating> &gating) {
  return {name,
          3,
          3,
          kGradientBounds,
          [=](const sluice_context *context, auto v) {
            return sluice_swiglu_backward_with_result(context, in(v[0]), in(v[1]),
                                                      gating ? &*gating : nullptr, in(v[2]), v[3],
                                                      v[4], v[5]);
          },
          [gradients = any_swiglu_backward(name, gating).exact,
           result = any_swiglu(name, gating).exact](auto x, int output) {
            return output < 2 ? gradients(x, output) : result(x, 0);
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

Operation silu_backward() {
  return {"silu_backward",
          2,
          1,
          kGradientBounds,
          [](const sluice_context *context, auto v) {
            return sluice_silu_backward(context, in(v[0]), in(v[1]), v[2]);
          },
          [](auto x, int) { return exact_slope(x[0], 1, x[1]); }};
}

Operation swish_backward(float beta) {
  return {"swish_backward",
          2,
          1,
          kGradientBounds,
          [=](const sluice_context *context, auto v) {
            return sluice_swish_backward(context, in(v[0]), beta, in(v[1]), v[2]);
          },
          [=](auto x, int) { return exact_slope(x[0], beta, x[1]); }};
}

Operation swiglu_backward() { return any_swiglu_backward("swiglu_backward", std::nullopt); }

Operation swiglu_backward(const std::string &name, const sluice_gating &gating) {
  return any_swiglu_backward(name, gating);
}

Operation swish_second_derivative(float beta) {
  return {"swish_second_derivative",
          2,
          1,
          kSecondDerivativeBounds,
          [=](const sluice_context *context, auto v) {
            return sluice_swish_second_derivative(context, in(v[0]), beta, in(v[1]), v[2]);
          },
          [=](auto x, int) {
            const double t = logit(x[0], beta);
            const double bell = sigmoid(t) * sigmoid(-t);
            const double term = std::isinf(t) ? 0 : bell * t * std::tanh(t / 2);
            Exact exact = scaled(2 * bell + term, x[0], beta * x[1]);
            exact.magnitude = exact.value;
            exact.value = (2 * bell - term) * beta * x[1];
            return exact;
          }};
}

double exact_beta_slope(double x, double beta) {
  return std::isinf(beta * x) ? 0 : x * x * sigmoid(beta * x) * sigmoid(-beta * x);
}

// One for each elementwise op of generators/ops.def, by its name there.
namespace references {
namespace {

using testing::silu, testing::silu_backward, testing::swiglu, testing::swiglu_backward;
Operation swish() { return testing::swish(kSwishBeta); }
Operation swish_backward() { return testing::swish_backward(kSwishBeta); }
Operation swish_second_derivative() { return testing::swish_second_derivative(kSwishBeta); }
Operation general_swiglu() { return swiglu("swiglu_gpt_oss", sluice_gating_gpt_oss()); }
Operation general_swiglu_backward() {
  return swiglu_backward("swiglu_gpt_oss_backward", sluice_gating_gpt_oss());
}
Operation swiglu_backward_with_result() {
  return any_backward_with_result("swiglu_backward_with_result", std::nullopt);
}
Operation general_swiglu_backward_with_result() {
  return any_backward_with_result("swiglu_gpt_oss_backward_with_result", sluice_gating_gpt_oss());
}

}  // namespace
}  // namespace references

const std::vector<Operation> &operations() {
  static const std::vector<Operation> all = [] {
    std::vector<Operation> listed;
    const auto add = [&](Operation op, const char *generator, const std::string &types) {
      op.generator = generator;
      op.has_fast_form = types == "kFloatsAndFast";
      listed.push_back(std::move(op));
    };
#define SLUICE_OP(name, kind, back_ends, types, ...) \
  IF_##kind(add(references::name(), #name, #types);)
#define IF_elementwise(code) code
#define IF_mixed(code)
#define IF_summing(code)
#define IF_row_summing(code)
#define IF_grouping(code)
#define IF_blocks(code)
#include "generators/ops.def"
    return listed;
  }();
  return all;
}

std::vector<Operation> &added_operations() {
  static std::vector<Operation> added;
  return added;
}

const Operation &operation(const std::string &name) {
  const auto added = std::ranges::find(added_operations(), name, &Operation::name);
  if (added != added_operations().end()) return *added;
  std::string known;
  for (const Operation &op : operations()) {
    if (op.name == name || op.generator == name) return op;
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
  if (!exact.magnitude && std::signbit(actual) != std::signbit(exact.value)) return INFINITY;
  if (std::isinf(exact.value)) return actual == exact.value ? 0 : INFINITY;
  // An overflow counts as the power of two at which the type's range ends.
  const double end = 2 * type.ulp(INFINITY) * (1 << type.mantissa_bits);
  const double distance =
      std::abs(std::clamp(actual, -end, end) - std::clamp(exact.value, -end, end));
  // Terms that cancel may be beyond the type's range, where its spacing is taken to go on growing.
  const double magnitude = exact.magnitude.value_or(exact.value);
  const double ulp = exact.magnitude && std::abs(magnitude) > end
                         ? std::ldexp(1, std::ilogb(magnitude) - type.mantissa_bits)
                         : type.ulp(magnitude);
  return std::max(distance - 0x1p-147 * exact.multiplier, 0.0) / ulp;
}

}  // namespace sluice::testing
