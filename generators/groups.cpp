// The quantised ops that compute their scales. To each of them a row is one group: the values that
// share a scale.
#include "generators/from_swiglu.h"
#include "generators/scaling.h"
#include "runtime/kernel.h"

namespace sluice {

using Halide::Func;
using Halide::Var;

// The name matters to a GPU, which can read any `scale` from memory.
constexpr const char *setting_of(Format format) {
  return format == Format::nvfp4 ? "scale" : "power_of_two";
}

// `member` ranges over the columns.
Expr scale_of_row(const Scaling &scaling, const Func &value, const Expr &member) {
  const Var row = value.args().at(1);
  Func largest("largest");
  // As integers, so that a NaN wins.
  largest(row) = 0;
  largest(row) = max(largest(row), magnitude_bits(value(member, row)));
  return scaling.scale(primitive(Primitive::shared_maximum, Halide::Int(32), {largest(row)}));
}

void define_codes(OutputOf<uint8_t> &codes, const Scaling &scaling, const Func &value,
                  const Expr &width, const Expr &scale) {
  const Var col = value.args().at(0);
  const Var row = value.args().at(1);
  Func factor("factor");
  factor(row) = scaling.factor(scale);
  const Expr code = scaling.code(value(col, row), factor(row));
  if (code_of(scaling.format) != Code::fp4) {
    codes(col, row) = code;
    codes.dim(0).set_extent(width);
    return;
  }
  Func half_byte("half_byte");
  half_byte(col, row) = code;
  const Expr has_odd = width % 2 == 0 || 2 * col + 1 < width;
  const Expr odd = half_byte(2 * col + select(has_odd, 1, 0), row);
  codes(col, row) = scaling.pair(half_byte(2 * col, row), select(has_odd, odd, 0), scale);
  codes.dim(0).set_extent((width + 1) / 2);
}

// For a GPU. Its scales lie in a layout that no buffer can describe, so a pass stores them.
template <Format Result>
class SwigluDynamic : public FromSwiglu<SwigluDynamic<Result>> {
 public:
  Scalar setting{setting_of(Result)};
  OutputOf<uint8_t> codes{"codes"};

  void configure() { this->hold_elements(this->gate, this->up); }
  void generate() {
    const Scaling scaling{Result, setting, this->is_exact()};
    const Expr width = this->gate.dim(0).extent();
    Func value("value");
    Func scale("group_scale");
    value(this->col_, this->row_) = this->unrounded();
    scale(this->row_) = scale_of_row(scaling, value, Halide::RDom(0, width, "member"));
    define_codes(codes, scaling, value, width, scale(this->row_));
  }
};

// A CPU keeps the values in its cache between these two, whatever the rows' layout and width.
template <bool IsPlain>
class SwigluToF32 : public FromSwiglu<SwigluToF32<IsPlain>, IsPlain> {
 public:
  OutputOf<float> y{"y"};

  void configure() { this->hold_elements(this->gate, this->up); }
  void generate() { y(this->col_, this->row_) = narrow(Element::f32, this->unrounded()); }
};

// Its rows lie end to end, and are kNvfp4Group wide or else padded to a multiple of kGroupStep. Its
// fast form is for values that came from 16-bit inputs.
template <Format Result>
class Dynamic : public Elementwise<Dynamic<Result>> {
 public:
  InputOf<float> y{"y"};
  Scalar setting{setting_of(Result)};
  OutputOf<uint8_t> codes{"codes"};
  OutputOf<std::conditional_t<has_byte_scales(Result), uint8_t, float>> scales{"scales"};

  void generate() {
    const Scaling scaling{Result, setting, !this->fast};
    const int step = Result == Format::nvfp4 ? kNvfp4Group : kGroupStep;
    const Expr width = Result == Format::nvfp4 ? step : y.dim(0).extent() / step * step;
    Func value("value");
    value(this->col_, this->row_) = y(this->col_, this->row_);
    const Halide::RDom member(0, step, 0, width / step, "member");
    scales(this->col_, this->row_) = scale_of_row(scaling, value, member.y * step + member.x);
    define_codes(codes, scaling, value, width, scales(0, this->row_));
    if (Result == Format::nvfp4) {
      y.dim(1).set_stride(width);
      codes.dim(1).set_stride(kNvfp4Group / 2);
    }
    scales.dim(0).set_extent(1).dim(1).set_stride(1);
  }
};

}  // namespace sluice

HALIDE_REGISTER_GENERATOR(sluice::SwigluDynamic<sluice::Format::fp8>, swiglu_dynamic_fp8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluDynamic<sluice::Format::int8>, swiglu_dynamic_int8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluDynamic<sluice::Format::mxfp8>, swiglu_dynamic_mxfp8)
HALIDE_REGISTER_GENERATOR(sluice::SwigluDynamic<sluice::Format::mxfp4>, swiglu_dynamic_mxfp4)
HALIDE_REGISTER_GENERATOR(sluice::SwigluDynamic<sluice::Format::nvfp4>, swiglu_dynamic_nvfp4)
HALIDE_REGISTER_GENERATOR(sluice::SwigluToF32<false>, swiglu_to_f32)
HALIDE_REGISTER_GENERATOR(sluice::SwigluToF32<true>, plain_swiglu_to_f32)
HALIDE_REGISTER_GENERATOR(sluice::Dynamic<sluice::Format::fp8>, dynamic_fp8)
HALIDE_REGISTER_GENERATOR(sluice::Dynamic<sluice::Format::int8>, dynamic_int8)
HALIDE_REGISTER_GENERATOR(sluice::Dynamic<sluice::Format::mxfp8>, dynamic_mxfp8)
HALIDE_REGISTER_GENERATOR(sluice::Dynamic<sluice::Format::mxfp4>, dynamic_mxfp4)
HALIDE_REGISTER_GENERATOR(sluice::Dynamic<sluice::Format::nvfp4>, dynamic_nvfp4)
