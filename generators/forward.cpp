#include "generators/from_swiglu.h"

namespace sluice {

class Silu : public Elementwise<Silu> {
 public:
  TensorInput x{"x"};
  TensorOutput y{"y"};

  void configure() { hold_elements(x, y); }
  void generate() { write(y, swish(x, 1.0F)); }
};

class Swish : public Elementwise<Swish> {
 public:
  TensorInput x{"x"};
  Scalar beta{"beta"};
  TensorOutput y{"y"};

  void configure() { hold_elements(x, y); }
  void generate() { write(y, swish(x, Expr(beta))); }
};

class LearnableSwish : public Elementwise<LearnableSwish> {
 public:
  TensorInput x{"x"}, beta{"beta"};
  TensorOutput y{"y"};

  void configure() {
    hold_elements(x, y);
    beta.set_type(Halide::Float(32));
  }
  void generate() { write(y, swish(x, beta)); }
};

class Swiglu : public Elementwise<Swiglu> {
 public:
  TensorInput gate{"gate"}, up{"up"};
  TensorOutput y{"y"};

  void configure() { hold_elements(gate, up, y); }
  void generate() { write(y, swish(gate, 1.0F) * read(up)); }
};

class GeneralSwiglu : public Elementwise<GeneralSwiglu> {
 public:
  TensorInput gate{"gate"}, up{"up"};
  Scalar beta{"beta"}, gate_max{"gate_max"}, up_limit{"up_limit"}, up_offset{"up_offset"};
  TensorOutput y{"y"};

  void configure() { hold_elements(gate, up, y); }
  void generate() {
    const Gating gating{beta, gate_max, up_limit, up_offset};
    write(y, swish(gate, gating) * gating.up(read(up)));
  }
};

class WeightedSwiglu : public Elementwise<WeightedSwiglu> {
 public:
  TensorInput gate{"gate"}, up{"up"};
  InputOf<float> weights{"weights"};
  TensorOutput y{"y"};

  void configure() { hold_elements(gate, up, y); }
  void generate() { write(y, weighted(gate, swish(gate, 1.0F), read(up), weights)); }
};

class WeightedGeneralSwiglu : public FromSwiglu<WeightedGeneralSwiglu> {
 public:
  TensorOutput y{"y"};

  void configure() { hold_elements(gate, up, y); }
  void generate() { write(y, swiglu(element)); }
};

// From f32, with no more accuracy than the result can hold.
template <Element Result>
class SwigluTo : public FromSwiglu<SwigluTo<Result>> {
 public:
  OutputOf<uint16_t> y{"y"};

  void configure() { this->hold_elements(this->gate, this->up); }
  void generate() {
    const Expr value = this->swiglu(Result);
    y(this->col_, this->row_) =
        narrow(Result, Result == Element::bf16 ? with_plain_nan(value) : value);
  }
};

}  // namespace sluice

HALIDE_REGISTER_GENERATOR(sluice::Silu, silu)
HALIDE_REGISTER_GENERATOR(sluice::Swish, swish)
HALIDE_REGISTER_GENERATOR(sluice::LearnableSwish, learnable_swish)
HALIDE_REGISTER_GENERATOR(sluice::Swiglu, swiglu)
HALIDE_REGISTER_GENERATOR(sluice::GeneralSwiglu, general_swiglu)
HALIDE_REGISTER_GENERATOR(sluice::WeightedSwiglu, weighted_swiglu)
HALIDE_REGISTER_GENERATOR(sluice::WeightedGeneralSwiglu, weighted_general_swiglu)
HALIDE_REGISTER_GENERATOR(sluice::SwigluTo<sluice::Element::f16>, swiglu_to_f16)
HALIDE_REGISTER_GENERATOR(sluice::SwigluTo<sluice::Element::bf16>, swiglu_to_bf16)
