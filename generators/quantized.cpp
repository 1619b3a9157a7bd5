#include "generators/codes.h"
#include "generators/elementwise.h"
#include "runtime/kernel.h"

namespace sluice {

class Lookup : public Elementwise<Lookup> {
 public:
  TensorInput x{"x"};
  TensorOutput y{"y"};

  void configure() { hold_elements(x, y); }
  void generate() {
    y(col_, row_) = primitive(Primitive::lookup, Halide::UInt(8), {x(col_, row_)});
  }
};

// `IsPlain` ignores the gating. A CPU saves a sixth of its work that way.
template <typename Derived, bool IsPlain = false>
class FromSwiglu : public Elementwise<Derived> {
 public:
  TensorInput gate{"gate"}, up{"up"};
  Scalar beta{"beta"}, gate_max{"gate_max"}, up_limit{"up_limit"}, up_offset{"up_offset"};

 protected:
  [[nodiscard]] bool is_exact() const { return this->element == Element::f32; }

  // From either 16-bit type it has the relative error of f16's method, which is under 1e-4.
  [[nodiscard]] Expr swiglu() const {
    const Gating gating{beta, gate_max, up_limit, up_offset};
    const Logit logit = IsPlain ? this->logit(gate, 1.0F) : this->logit(gate, gating);
    return sluice::swish(logit, is_exact() ? Element::f32 : Element::f16, this->method) *
           (IsPlain ? this->read(up) : gating.up(this->read(up)));
  }
};

template <Code Format, bool IsPlain = false>
class SwigluStatic : public FromSwiglu<SwigluStatic<Format, IsPlain>, IsPlain> {
 public:
  Scalar scale{"scale"};
  TensorOutput codes{"codes"};

  void configure() {
    this->hold_elements(this->gate, this->up);
    codes.set_type(Halide::UInt(8));
  }
  void generate() {
    codes(this->col_, this->row_) =
        quantize_saturating(Format, this->swiglu(), scale, this->is_exact());
  }
};

template <Code Format>
using PlainStatic = SwigluStatic<Format, true>;

// In the dynamic ops, a row is one group: the values that share a scale. The result is each value's
// code, and the scale again beside it. `member` ranges over the columns.
void define_groups(TensorOutput &result, Code format, const Halide::Func &value, const Expr &member,
                   const Expr &power_of_two, bool is_exact) {
  const Halide::Var col = value.args().at(0);
  const Halide::Var row = value.args().at(1);
  Halide::Func largest("largest");
  Halide::Func scale("scale");
  // As integers, so that a NaN wins.
  largest(row) = 0;
  largest(row) = max(largest(row), magnitude_bits(value(member, row)));
  scale(row) =
      scale_for(format, primitive(Primitive::shared_maximum, Halide::Int(32), {largest(row)}),
                0.0F < power_of_two);
  result(col, row) = {quantize_in_range(format, value(col, row), scale(row), is_exact), scale(row)};
}

template <Code Format>
class SwigluDynamic : public FromSwiglu<SwigluDynamic<Format>> {
 public:
  Scalar power_of_two{"power_of_two"};
  TensorOutput result{"result"};

  void configure() {
    this->hold_elements(this->gate, this->up);
    result.set_type({Halide::UInt(8), Halide::Float(32)});
  }
  void generate() {
    Halide::Func value("value");
    value(this->col_, this->row_) = this->swiglu();
    const Halide::RDom member(0, this->gate.dim(0).extent(), "member");
    define_groups(result, Format, value, member, power_of_two, this->is_exact());
  }
};

// A CPU keeps the values in its cache between these two, whatever the rows' layout and width.
template <bool IsPlain>
class SwigluToF32 : public FromSwiglu<SwigluToF32<IsPlain>, IsPlain> {
 public:
  TensorOutput y{"y"};

  void configure() {
    this->hold_elements(this->gate, this->up);
    y.set_type(Halide::Float(32));
  }
  void generate() { y(this->col_, this->row_) = narrow(Element::f32, this->swiglu()); }
};

// Its rows are padded to a multiple of kSmallestGroup. Its fast form is for values that came from
// 16-bit inputs.
template <Code Format>
class Dynamic : public Elementwise<Dynamic<Format>> {
 public:
  TensorInput y{"y"};
  Scalar power_of_two{"power_of_two"};
  TensorOutput result{"result"};

  void configure() {
    this->hold_elements(y);
    result.set_type({Halide::UInt(8), Halide::Float(32)});
  }
  void generate() {
    Halide::Func value("value");
    value(this->col_, this->row_) = this->read(y);
    const Halide::RDom member(0, kSmallestGroup, 0, y.dim(0).extent() / kSmallestGroup, "member");
    define_groups(result, Format, value, member.y * kSmallestGroup + member.x, power_of_two,
                  !this->fast);
  }
};

}  // namespace sluice

HALIDE_REGISTER_GENERATOR(sluice::Lookup, lookup)
HALIDE_REGISTER_GENERATOR(sluice::SwigluStatic<sluice::Code::fp8>, swiglu_static_fp8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluStatic<sluice::Code::int8>, swiglu_static_int8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluDynamic<sluice::Code::fp8>, swiglu_dynamic_fp8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluDynamic<sluice::Code::int8>, swiglu_dynamic_int8)
HALIDE_REGISTER_GENERATOR(sluice::PlainStatic<sluice::Code::fp8>, plain_swiglu_static_fp8)
HALIDE_REGISTER_GENERATOR(sluice::PlainStatic<sluice::Code::int8>, plain_swiglu_static_int8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluToF32<false>, swiglu_to_f32)
HALIDE_REGISTER_GENERATOR(sluice::SwigluToF32<true>, plain_swiglu_to_f32)
HALIDE_REGISTER_GENERATOR(sluice::Dynamic<sluice::Code::fp8>, dynamic_fp8)
HALIDE_REGISTER_GENERATOR(sluice::Dynamic<sluice::Code::int8>, dynamic_int8)
