#include "generators/codes.h"
#include "generators/elementwise.h"

namespace sluice {

class Lookup : public Elementwise<Lookup> {
 public:
  TensorInput x{"x"};
  TensorOutput y{"y"};

  void configure() {
    elements = {Element::byte};
    x.set_type(Halide::UInt(8));
    y.set_type(Halide::UInt(8));
  }
  void generate() {
    y(col_, row_) = primitive(Primitive::lookup, Halide::UInt(8), {x(col_, row_)});
  }
};

// SwiGLU to the accuracy of f32, whatever the inputs' type, since a scale is drawn from it.
template <typename Derived>
class FromSwiglu : public Elementwise<Derived> {
 public:
  TensorInput gate{"gate"}, up{"up"};
  Scalar beta{"beta"}, gate_max{"gate_max"}, up_limit{"up_limit"}, up_offset{"up_offset"};

 protected:
  void hold_inputs() {
    this->hold_elements(gate, up);
    this->may_stream = false;
    this->weight = kGeneral;
  }
  [[nodiscard]] Expr swiglu() const {
    const Gating gating{beta, gate_max, up_limit, up_offset};
    return Sigmoid(this->logit(gate, gating), Element::f32).swish() * gating.up(this->read(up));
  }
};

template <Code Format>
class SwigluStatic : public FromSwiglu<SwigluStatic<Format>> {
 public:
  Scalar scale{"scale"};
  TensorOutput codes{"codes"};

  void configure() {
    this->hold_inputs();
    codes.set_type(Halide::UInt(8));
    this->special_strides = {2, 2, 1};
  }
  void generate() { codes(this->col_, this->row_) = quantize(Format, this->swiglu(), scale); }
};

// In the dynamic ops, a row is one group: the values that share a scale.
Halide::Tuple codes_and_scale(Code format, const Expr &value, const Expr &power_of_two) {
  const Expr scale = scale_of_row(format, value, 0.0F < power_of_two);
  return {quantize(format, value, scale), scale};
}

template <Code Format>
class SwigluDynamic : public FromSwiglu<SwigluDynamic<Format>> {
 public:
  Scalar power_of_two{"power_of_two"};
  TensorOutput result{"result"};

  void configure() {
    this->hold_inputs();
    result.set_type({Halide::UInt(8), Halide::Float(32)});
    this->reduces_rows = true;
    this->on_cpus = false;
  }
  void generate() {
    result(this->col_, this->row_) = codes_and_scale(Format, this->swiglu(), power_of_two);
  }
};

// A CPU keeps the values in its cache between these two, rather than computing them twice.
class SwigluToF32 : public FromSwiglu<SwigluToF32> {
 public:
  TensorOutput y{"y"};

  void configure() {
    hold_inputs();
    y.set_type(Halide::Float(32));
    special_strides = {2, 2, 1};
    on_devices = false;
  }
  void generate() { y(col_, row_) = narrow(Element::f32, swiglu()); }
};

template <Code Format>
class Dynamic : public Elementwise<Dynamic<Format>> {
 public:
  TensorInput y{"y"};
  Scalar power_of_two{"power_of_two"};
  TensorOutput result{"result"};

  void configure() {
    this->hold_elements(y);
    result.set_type({Halide::UInt(8), Halide::Float(32)});
    this->elements = {Element::f32};
    this->reduces_rows = true;
    this->on_devices = false;
  }
  void generate() {
    result(this->col_, this->row_) = codes_and_scale(Format, this->read(y), power_of_two);
  }
};

}  // namespace sluice

HALIDE_REGISTER_GENERATOR(sluice::Lookup, lookup)
HALIDE_REGISTER_GENERATOR(sluice::SwigluStatic<sluice::Code::fp8>, swiglu_static_fp8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluStatic<sluice::Code::int8>, swiglu_static_int8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluDynamic<sluice::Code::fp8>, swiglu_dynamic_fp8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluDynamic<sluice::Code::int8>, swiglu_dynamic_int8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluToF32, swiglu_to_f32)
HALIDE_REGISTER_GENERATOR(sluice::Dynamic<sluice::Code::fp8>, dynamic_fp8)
HALIDE_REGISTER_GENERATOR(sluice::Dynamic<sluice::Code::int8>, dynamic_int8)
