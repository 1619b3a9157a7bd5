// The quantised ops whose scales are given.
#include "generators/codes.h"
#include "generators/from_swiglu.h"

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

template <Code Result, bool IsPlain = false>
class SwigluStatic : public FromSwiglu<SwigluStatic<Result, IsPlain>, IsPlain> {
 public:
  Scalar scale{"scale"};
  OutputOf<uint8_t> codes{"codes"};

  void configure() { this->hold_elements(this->gate, this->up); }
  void generate() {
    const Expr steps =
        primitive(this->is_exact() ? Primitive::quotient : Primitive::shared_quotient,
                  Halide::Float(32), {this->unrounded(), scale});
    codes(this->col_, this->row_) = saturated_code(Result, steps, this->is_exact());
  }
};

template <Code Result>
using PlainStatic = SwigluStatic<Result, true>;

}  // namespace sluice

HALIDE_REGISTER_GENERATOR(sluice::Lookup, lookup)
HALIDE_REGISTER_GENERATOR(sluice::SwigluStatic<sluice::Code::fp8>, swiglu_static_fp8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluStatic<sluice::Code::int8>, swiglu_static_int8)
HALIDE_REGISTER_GENERATOR(sluice::PlainStatic<sluice::Code::fp8>, plain_swiglu_static_fp8)
HALIDE_REGISTER_GENERATOR(sluice::PlainStatic<sluice::Code::int8>, plain_swiglu_static_int8)
