#include <cfloat>

#include "generators/elementwise.h"

namespace sluice {
namespace {

// slope * up * dy. Taking up * dy first is right unless it overflows, and only then is the other
// order sure to be.
Expr chain(const Expr &slope, const Expr &up, const Expr &dy, bool can_overflow) {
  const Expr both = up * dy;
  if (!can_overflow) return slope * both;
  const Expr overflows = !all_finite(both) && FLT_MAX < abs(both) && 1.0F < abs(up);
  const Expr partial = slope * select(overflows, up, both);
  return select(overflows, partial * dy, partial);
}

}  // namespace

class SiluBackward : public Elementwise<SiluBackward> {
 public:
  TensorInput x{"x"}, dy{"dy"};
  TensorOutput dx{"dx"};

  void configure() {
    hold_elements(x, dy, dx);
    weight = kGradient;
  }
  void generate() { write(dx, slopes(x, 1.0F).of_x() * read(dy)); }
};

class SwishBackward : public Elementwise<SwishBackward> {
 public:
  TensorInput x{"x"}, dy{"dy"};
  Scalar beta{"beta"};
  TensorOutput dx{"dx"};

  void configure() {
    hold_elements(x, dy, dx);
    weight = kGradient;
  }
  void generate() { write(dx, slopes(x, beta).of_x() * read(dy)); }
};

class SwigluBackward : public Elementwise<SwigluBackward> {
 public:
  TensorInput gate{"gate"}, up{"up"}, dy{"dy"};
  TensorOutput gradients{"gradients"};  // dgate and dup

  void configure() {
    hold_elements(gate, up, dy);
    hold_pair(gradients, element);
    weight = kGradient;
    special_strides = {2, 2, 1, 2, 2};
  }
  void generate() {
    const Slopes activation = slopes(gate, 1.0F);
    write(gradients, chain(activation.of_x(), read(up), read(dy), element != Element::f16),
          activation.swish() * read(dy), element);
  }
};

class GeneralSwigluBackward : public Elementwise<GeneralSwigluBackward> {
 public:
  TensorInput gate{"gate"}, up{"up"}, dy{"dy"};
  Scalar beta{"beta"}, gate_max{"gate_max"}, up_limit{"up_limit"}, up_offset{"up_offset"};
  TensorOutput gradients{"gradients"};

  void configure() {
    hold_elements(gate, up, dy);
    hold_pair(gradients, element);
    weight = kGeneralGradient;
    special_strides = {2, 2, 1, 2, 2};
  }
  void generate() {
    const Gating gating{beta, gate_max, up_limit, up_offset};
    const Slopes activation(logit(gate, gating), element);
    // A value exactly at a limit is not clamped, so its gradient passes.
    const Expr slope = select(gate_max < read(gate), 0.0F, activation.of_x());
    const Expr up_passes = select(up_limit < abs(read(up)), 0.0F, 1.0F);
    write(gradients, chain(slope, gating.up(read(up)), read(dy), true),
          activation.swish() * up_passes * read(dy), element);
  }
};

class LearnableSwishBackward : public Elementwise<LearnableSwishBackward> {
 public:
  TensorInput x{"x"}, beta{"beta"}, dy{"dy"};
  TensorOutput gradients{"gradients"};  // dx, and each element's share of dbeta

  void configure() {
    hold_elements(x, dy);
    beta.set_type(Halide::Float(32));
    hold_pair(gradients, Element::f32);
    weight = kGeneralGradient;
    special_strides = {1, 0, 1, 1, 1};
    may_stream = false;
    sums_last_output = true;
  }
  void generate() {
    const Slopes slopes(logit(x, beta), Element::f32);
    write(gradients, slopes.of_x() * read(dy), slopes.of_beta() * read(dy), Element::f32);
  }
};

// Adds up the partial sums of dbeta on a GPU.
class Sum : public Elementwise<Sum> {
 public:
  TensorInput terms{"terms"};
  TensorOutput total{"total"};

  void configure() {
    hold_elements(terms, total);
    sums_last_output = true;
    elements = {Element::f32};
    on_cpus = false;
  }
  void generate() { write(total, read(terms)); }
};

}  // namespace sluice

HALIDE_REGISTER_GENERATOR(sluice::SiluBackward, silu_backward)
HALIDE_REGISTER_GENERATOR(sluice::SwishBackward, swish_backward)
HALIDE_REGISTER_GENERATOR(sluice::SwigluBackward, swiglu_backward)
HALIDE_REGISTER_GENERATOR(sluice::GeneralSwigluBackward, general_swiglu_backward)
HALIDE_REGISTER_GENERATOR(sluice::LearnableSwishBackward, learnable_swish_backward)
HALIDE_REGISTER_GENERATOR(sluice::Sum, sum)
