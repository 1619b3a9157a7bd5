// Ops that use what the example does not. Each can be compared with something already tested.
#include <sluice/generator.h>

namespace sluice::testing {

// No sigmoid, and so no range test; and a scalar between two tensors, with a name that the library
// gives a meaning to.
class ScaledReglu : public CustomOp<ScaledReglu> {
 public:
  TensorInput gate{"gate"};
  Scalar scale{"scale"};
  TensorInput up{"up"};
  TensorOutput y{"y"};

  void configure() { hold_elements(gate, up, y); }
  void generate() { write(y, select(read(gate) < 0, 0.0F, read(gate)) * read(up) * scale); }
};

class SwishAndSlope : public CustomOp<SwishAndSlope> {
 public:
  TensorInput x{"x"};
  Scalar beta{"beta"};
  TensorOutput results{"results"};

  void configure() {
    hold_elements(x);
    hold_tuple(results, 2);
  }
  void generate() { write(results, swish(read(x), beta), swish_slope(read(x), beta)); }
};

// The range of the outer one's argument is known only after the inner one is computed.
class SiluOfSigmoid : public CustomOp<SiluOfSigmoid> {
 public:
  TensorInput x{"x"};
  TensorOutput y{"y"};

  void configure() { hold_elements(x, y); }
  void generate() { write(y, swish(sigmoid(read(x)) * -100.0F)); }
};

// The rest must be refused.

enum class Fault : uint8_t { neighbour, position, tanh, integer, mixed, two_outputs, weights };

template <Fault Which>
class Faulty : public CustomOp<Faulty<Which>> {
 public:
  TensorInput x{Which == Fault::weights ? "weights" : "x"};
  TensorOutput y{"y"};

  void configure() {
    this->hold_elements(y);
    x.set_type(Which == Fault::mixed ? Halide::Float(32) : storage_type(this->element));
    if (Which == Fault::integer) this->template add_input<int>("count");
    if (Which == Fault::two_outputs)
      second_ = this->template add_output<Halide::Buffer<float, 2>>("second");
  }

  void generate() {
    Expr value = Which == Fault::mixed ? Expr(x(this->col_, this->row_)) : this->read(x);
    if (Which == Fault::neighbour) value += widen(this->element, x(this->col_ + 1, this->row_));
    if (Which == Fault::position) value += this->col_;
    if (Which == Fault::tanh) value = Halide::tanh(value);
    if (Which == Fault::two_outputs) (*second_)(this->col_, this->row_) = value;
    this->write(y, value);
  }

 private:
  OutputOf<float> *second_ = nullptr;
};

class Foreign : public Halide::Generator<Foreign> {
 public:
  void generate() {}
};

}  // namespace sluice::testing

using sluice::testing::Fault, sluice::testing::Faulty;

HALIDE_REGISTER_GENERATOR(sluice::testing::ScaledReglu, scaled_reglu)
HALIDE_REGISTER_GENERATOR(sluice::testing::SwishAndSlope, swish_and_slope)
HALIDE_REGISTER_GENERATOR(sluice::testing::SiluOfSigmoid, silu_of_sigmoid)

HALIDE_REGISTER_GENERATOR(Faulty<Fault::neighbour>, neighbour)
HALIDE_REGISTER_GENERATOR(Faulty<Fault::position>, position)
HALIDE_REGISTER_GENERATOR(Faulty<Fault::tanh>, library_call)
HALIDE_REGISTER_GENERATOR(Faulty<Fault::integer>, integer)
HALIDE_REGISTER_GENERATOR(Faulty<Fault::mixed>, mixed)
HALIDE_REGISTER_GENERATOR(Faulty<Fault::two_outputs>, two_outputs)
HALIDE_REGISTER_GENERATOR(Faulty<Fault::weights>, weights)
HALIDE_REGISTER_GENERATOR(sluice::testing::Foreign, foreign)
HALIDE_REGISTER_GENERATOR(sluice::testing::ScaledReglu, swiglu)
