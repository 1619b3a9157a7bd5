#include "generators/from_swiglu.h"

namespace sluice {

class SiluBackward : public Elementwise<SiluBackward> {
 public:
  TensorInput x{"x"}, dy{"dy"};
  TensorOutput dx{"dx"};

  void configure() { hold_elements(x, dy, dx); }
  void generate() { write(dx, slopes(x, 1.0F).of_x() * read(dy)); }
};

class SwishBackward : public Elementwise<SwishBackward> {
 public:
  TensorInput x{"x"}, dy{"dy"};
  Scalar beta{"beta"};
  TensorOutput dx{"dx"};

  void configure() { hold_elements(x, dy, dx); }
  void generate() { write(dx, slopes(x, Expr(beta)).of_x() * read(dy)); }
};

class SwishSecondDerivative : public Elementwise<SwishSecondDerivative> {
 public:
  TensorInput x{"x"}, dy{"dy"};
  Scalar beta{"beta"};
  TensorOutput result{"result"};

  void configure() { hold_elements(x, dy, result); }
  void generate() {
    write(result, product(curvature(logit(x, Expr(beta)), element, method), beta, read(dy),
                          is_moderate(dy, beta)));
  }
};

// What dgate and dup are, for a dy of 1. A value exactly at a limit is not clamped, so its gradient
// passes.
struct GatedSlopes {
  GatedSlopes(const Slopes &activation, Expr up)
      : of_gate(activation.of_x()), factor(std::move(up)), of_up(activation.swish()) {}
  GatedSlopes(const Gating &gating, const Slopes &activation, const Expr &gate, const Expr &up)
      : of_gate(select(gating.gate_max < gate, 0.0F, activation.of_x())),
        factor(gating.up(up)),
        of_up(activation.swish() * select(gating.up_limit < abs(up), 0.0F, 1.0F)) {}

  Expr of_gate, factor;  // dgate has both
  Expr of_up;
};

// The outputs are dgate and dup, and then `WithResult` the forward op's y.
template <bool WithResult>
class SwigluBackward : public Elementwise<SwigluBackward<WithResult>> {
 public:
  TensorInput gate{"gate"}, up{"up"}, dy{"dy"};
  TensorOutput gradients{"gradients"};

  void configure() {
    this->hold_elements(gate, up, dy);
    this->hold_tuple(gradients, WithResult ? 3 : 2);
  }
  void generate() {
    const Slopes activation = this->slopes(gate, 1.0F);
    const Expr dgate = product(activation.of_x(), this->read(up), this->read(dy),
                               this->is_moderate(up) && this->is_moderate(dy));
    const Expr dup = activation.swish() * this->read(dy);
    if (!WithResult) return this->write(gradients, dgate, dup);
    this->write(gradients, dgate, dup, this->swish(gate, 1.0F) * this->read(up));
  }
};

template <bool WithResult>
class GeneralSwigluBackward : public Elementwise<GeneralSwigluBackward<WithResult>> {
 public:
  TensorInput gate{"gate"}, up{"up"}, dy{"dy"};
  Scalar beta{"beta"}, gate_max{"gate_max"}, up_limit{"up_limit"}, up_offset{"up_offset"};
  TensorOutput gradients{"gradients"};

  void configure() {
    this->hold_elements(gate, up, dy);
    this->hold_tuple(gradients, WithResult ? 3 : 2);
  }
  void generate() {
    const Gating gating{beta, gate_max, up_limit, up_offset};
    const auto [slope, factor, of_up] =
        GatedSlopes(gating, this->slopes(gate, gating), this->read(gate), this->read(up));
    const Expr dgate = product(slope, factor, this->read(dy),
                               this->is_moderate(up, up_offset) && this->is_moderate(dy));
    const Expr dup = of_up * this->read(dy);
    if (!WithResult) return this->write(gradients, dgate, dup);
    this->write(gradients, dgate, dup, this->swish(gate, gating) * factor);
  }
};

template <bool IsPlain>
class WeightedSwigluBackward : public FromSwiglu<WeightedSwigluBackward<IsPlain>, IsPlain> {
 public:
  TensorInput dy{"dy"};
  TensorOutput gradients{"gradients"};  // dgate, dup, and each element's share of dweights

  void configure() {
    const Halide::Type stored = storage_type(this->element);
    this->hold_elements(this->gate, this->up, dy);
    gradients.set_type({stored, stored, Halide::Float(32)});
  }
  void generate() {
    const Element element = this->element;
    const Slopes activation(this->gate_logit(), element, this->method);
    const Expr up = this->read(this->up);
    const auto [slope, factor, of_up] =
        IsPlain ? GatedSlopes(activation, up)
                : GatedSlopes(this->gating(), activation, this->read(this->gate), up);
    const Expr weight = this->weight_from(this->weights);
    const Expr given = this->read(dy);
    const Expr are_moderate = this->is_moderate(this->up, IsPlain ? Expr(0.0F) : this->up_offset) &&
                              this->is_moderate(dy, weight);
    // The slope is at most 1.1, so half of any weight can join it at once.
    const Expr is_halved = !are_moderate && 0x1p127F < abs(weight);
    const Expr weighted_slope = slope * select(is_halved, weight * 0.5F, weight);
    const Expr dgate =
        product(weighted_slope, factor, given, are_moderate) * select(is_halved, 2.0F, 1.0F);
    const Expr dup = product(given, of_up, weight, this->is_moderate(this->gate, weight));
    const Expr term = product(activation.swish(), factor, given, are_moderate);
    gradients(this->col_, this->row_) = {narrow(element, dgate), narrow(element, dup),
                                         narrow(Element::f32, term)};
  }
};

class LearnableSwishBackward : public Elementwise<LearnableSwishBackward> {
 public:
  TensorInput x{"x"}, beta{"beta"}, dy{"dy"};
  TensorOutput gradients{"gradients"};  // dx, and each element's share of dbeta

  void configure() {
    hold_elements(x, dy);
    beta.set_type(Halide::Float(32));
    gradients.set_type({storage_type(element), Halide::Float(32)});
  }
  void generate() {
    const Slopes slopes(logit(x, beta), Element::f32, method);
    const auto [first, second] = slopes.of_beta();
    gradients(col_, row_) = {
        narrow(element, slopes.of_x() * read(dy)),
        narrow(Element::f32, product(read(dy), first, second, is_moderate(x)))};
  }
};

// Adds up the partial sums of dbeta on a GPU.
class Sum : public Elementwise<Sum> {
 public:
  TensorInput terms{"terms"};
  TensorOutput total{"total"};

  void configure() { hold_elements(terms, total); }
  void generate() { write(total, read(terms)); }
};

}  // namespace sluice

HALIDE_REGISTER_GENERATOR(sluice::SiluBackward, silu_backward)
HALIDE_REGISTER_GENERATOR(sluice::SwishBackward, swish_backward)
HALIDE_REGISTER_GENERATOR(sluice::SwishSecondDerivative, swish_second_derivative)
HALIDE_REGISTER_GENERATOR(sluice::SwigluBackward<false>, swiglu_backward)
HALIDE_REGISTER_GENERATOR(sluice::SwigluBackward<true>, swiglu_backward_with_result)
HALIDE_REGISTER_GENERATOR(sluice::GeneralSwigluBackward<false>, general_swiglu_backward)
HALIDE_REGISTER_GENERATOR(sluice::GeneralSwigluBackward<true>, general_swiglu_backward_with_result)
HALIDE_REGISTER_GENERATOR(sluice::WeightedSwigluBackward<true>, weighted_swiglu_backward)
HALIDE_REGISTER_GENERATOR(sluice::WeightedSwigluBackward<false>, weighted_general_swiglu_backward)
HALIDE_REGISTER_GENERATOR(sluice::LearnableSwishBackward, learnable_swish_backward)
HALIDE_REGISTER_GENERATOR(sluice::Sum, sum)
