#include "generators/elementwise.h"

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

}  // namespace sluice

HALIDE_REGISTER_GENERATOR(sluice::Silu, silu)
HALIDE_REGISTER_GENERATOR(sluice::Swish, swish)
HALIDE_REGISTER_GENERATOR(sluice::LearnableSwish, learnable_swish)
HALIDE_REGISTER_GENERATOR(sluice::Swiglu, swiglu)
HALIDE_REGISTER_GENERATOR(sluice::GeneralSwiglu, general_swiglu)
