// The bindings of SwiGLU with routing weights, row counts, or a result of another type.
#include <nanobind/stl/optional.h>

#include <bit>
#include <cstring>

#include "runtime/python/gated.h"
#include "runtime/python/kernels.h"

namespace sluice::python {
namespace {

using nb::handle;
using nb::object;

// A function of sluice/_formats.py, which checks the options for PyTorch's meta kernels too.
// Importing releases the GIL, so a static's guard could deadlock where `kept` at worst is set
// twice.
handle from_formats(handle &kept, const char *name) {
  if (!kept) kept = nb::getattr(nb::module_::import_("sluice._formats"), name).release();
  return kept;
}

sluice_dtype result_dtype(sluice_dtype of_gate, handle wanted) {
  static handle function;
  if (wanted.is_none()) return of_gate;
  return static_cast<sluice_dtype>(
      nb::cast<int>(from_formats(function, "result_code")(static_cast<int>(of_gate), wanted)));
}

struct Recipe {
  sluice_dtype codes, scales;  // the latter is SLUICE_NO_DTYPE if none are computed
  sluice_scaling scaling;
  sluice_scale_layout layout;
};

Recipe recipe_of(handle format, bool has_scale, handle group, handle power_of_two, handle layout) {
  static handle function;
  return std::bit_cast<Recipe>(nb::cast<std::array<int32_t, 5>>(
      from_formats(function, "recipe")(format, has_scale, group, power_of_two, layout)));
}

sluice_input column_of(const Array &row_major) {
  return sluice_dense_input(row_major.data, row_major.dtype, row_major.size(), 1);
}

// Holds the arrays that its options point into.
class Fused : public Gated {
 public:
  Fused(handle gate, handle up, handle weights, handle counts, handle gating, int64_t step)
      : Gated(gate, up, step), gating_(gating_of(gating)), needs_rows_(is_packed()) {
    if (!weights.is_none()) add_weights(weights);
    if (!counts.is_none()) add_counts(counts);
  }
  Fused(const Fused &) = delete;

  void add_scale(handle given) {
    const Array scale = read("scale", given);
    if (scale.dtype != SLUICE_F32 ||
        (scale.size() != 1 && !(counts_ && std::ranges::equal(scale.shape, counts_->shape)))) {
      checks().attr("fits_scale")(given, counts_ ? counts_->object : nb::none());
    }
    options.scale_tensor = column_of(scale_.emplace(row_major(scale, SLUICE_F32)));
  }

  // The shape of the result, less its last axis.
  [[nodiscard]] Extents rows() const { return result_shape().first(result_shape().size() - 1); }

  object add_result(handle out, Extents shape, sluice_dtype dtype) {
    const Array array = output(out, shape, dtype);
    if (out.is_none()) clear_dead_rows(array, true);
    return add_output(array);
  }

  object add_result_of_width(handle out, int64_t cols, sluice_dtype dtype) {
    needs_rows_ = true;
    std::array<int64_t, kMaxRank> shape;
    *std::ranges::copy(rows(), shape.begin()).out = cols;
    return add_result(out, {shape.data(), result_shape().size()}, dtype);
  }

  // They are [E, length], or without counts [length].
  object add_laid_out_scales(handle out, int64_t groups, sluice_dtype dtype) {
    needs_rows_ = true;
    const Extents of_expert = rows().subspan(counts_ ? 1 : 0);
    const int64_t row_count =
        std::accumulate(of_expert.begin(), of_expert.end(), int64_t{1}, std::multiplies{});
    std::array<int64_t, 2> shape{counts_ ? counts_->size() : 1, 0};
    require_success(
        sluice_scales_length(options.scale_layout, dtype, row_count, groups, &shape[1]));
    const Array scales = output(out, Extents(shape).last(counts_ ? 2 : 1), dtype);
    if (!scales.is_contiguous())
      throw Refusal("out's scales must be contiguous, unless scale_layout is \"row_major\"");
    if (out.is_none()) clear_dead_rows(scales, false);
    options.scales = sluice_dense_output(scales.data, dtype, 1, scales.size());
    return scales.object;
  }

  void run(const auto &kernel) { Call::run(needs_rows_ ? collapse_rows : collapse, kernel); }

  sluice_swiglu_options options{.gating = &gating_};

 private:
  void add_weights(handle given) {
    const Array weights = read("weights", given);
    if (result_shape().empty() || !is_floating(weights.dtype) ||
        !std::ranges::equal(weights.shape, rows())) {
      checks().attr("fits_weights")((*this)[0].object, given);
    }
    options.weights = column_of(weights_.emplace(row_major(weights, SLUICE_F32)));
    needs_rows_ = true;
  }

  void add_counts(handle given) {
    const Array counts = read("counts", given);
    if (result_shape().size() != 3 || !counts.has(result_shape().first(1), SLUICE_I32))
      checks().attr("fits_counts")((*this)[0].object, given);
    const Array &kept = counts_.emplace(row_major(counts, SLUICE_I32));
    set_counts(kept);
    // The library cannot share rows among no experts, and there are then no rows.
    if (counts.size() > 0) options.counts = column_of(kept);
    needs_rows_ = true;
  }

  // Garbage in a new result would reach a weight's gradient through the next matrix product.
  void clear_dead_rows(const Array &fresh, bool keeps_rows_apart) const {
    if (!counts_ || fresh.size() == 0) return;
    // Only a GPU's kernels can read its counts without waiting.
    if (fresh.device != kCpu) {
      fresh.object.attr("zero_")();
      return;
    }
    const int64_t experts = fresh.shape[0], row_count = fresh.shape[1];
    const int64_t row_bytes = fresh.size() / experts / row_count * bytes_of(fresh.dtype);
    for (int64_t expert = 0; expert < experts; ++expert) {
      int32_t count = 0;
      if (keeps_rows_apart)
        std::memcpy(&count, static_cast<char *>(counts_->data) + expert * sizeof count,
                    sizeof count);
      const int64_t live = std::clamp<int64_t>(count, 0, row_count);
      std::memset(static_cast<char *>(fresh.data) + (expert * row_count + live) * row_bytes, 0,
                  (row_count - live) * row_bytes);
    }
  }

  sluice_gating gating_;
  bool needs_rows_;  // otherwise the elements may be taken in any order
  std::optional<Array> weights_, counts_, scale_;
};

object fused_swiglu(handle gate, handle up, handle weights, handle counts, handle gating,
                    int64_t step, handle dtype, handle out) {
  Fused call(gate, up, weights, counts, gating, step);
  object y = call.add_result(out, call.result_shape(), result_dtype(call[0].dtype, dtype));
  call.run([&](auto *c, auto &v) {
    return sluice_fused_swiglu(c, call.gate(v), call.up(v), &call.options,
                               v.of[call.arrays_in_pair()]);
  });
  return y;
}

// Gives None for the gradient of an operand that is None.
object fused_swiglu_backward(handle gate, handle up, handle weights, handle counts, handle gating,
                             int64_t step, handle dy, handle dgate_out, handle dup_out,
                             handle dweights_out) {
  Fused call(gate, up, weights, counts, gating, step);
  call.add_dy(dy);
  const object dgate = call.add_result(dgate_out, call[0].shape, call[0].dtype);
  const object dup =
      call.is_packed() ? nb::none() : call.add_result(dup_out, call[0].shape, call[0].dtype);
  const object dweights =
      weights.is_none() ? nb::none() : call.add_result(dweights_out, call.rows(), SLUICE_F32);
  const size_t dy_at = call.arrays_in_pair(), pair_at = dy_at + 1, dweights_at = pair_at + dy_at;
  call.run([&](auto *c, auto &v) {
    return sluice_fused_swiglu_backward(c, call.gate(v), call.up(v), &call.options, v.in(dy_at),
                                        call.half(v, pair_at, SLUICE_FIRST),
                                        call.half(v, pair_at, SLUICE_SECOND),
                                        weights.is_none() ? nullptr : &v.of[dweights_at]);
  });
  return nb::make_tuple(dgate, dup, dweights);
}

// Gives None for scales that are not computed.
object fused_swiglu_quantize(handle gate, handle up, handle weights, handle counts,
                             handle scale_tensor, handle gating, handle format,
                             std::optional<float> scale, handle group, handle power_of_two,
                             handle scale_layout, handle codes_out, handle scales_out) {
  const bool has_scale = scale || !scale_tensor.is_none();
  const Recipe recipe = recipe_of(format, has_scale, group, power_of_two, scale_layout);
  Fused call(gate, up, weights, counts, gating, 0);
  if (!scale_tensor.is_none()) call.add_scale(scale_tensor);
  call.options.scale = scale.value_or(0);
  call.options.scaling = recipe.scaling;
  call.options.scale_layout = recipe.layout;

  const bool has_scales = recipe.scales != SLUICE_NO_DTYPE;
  if (has_scales && call[0].shape.empty()) checks().attr("scales_shape")(gate, 0);
  // NumPy has no type for two FP4 codes, so they are uint8 in both frameworks.
  const bool is_fp4 = recipe.codes == SLUICE_U8;
  const object codes =
      is_fp4 ? call.add_result_of_width(codes_out, (call[0].shape.back() + 1) / 2, SLUICE_U8)
             : call.add_result(codes_out, call[0].shape, recipe.codes);
  const bool scales_have_rows = has_scales && recipe.layout == SLUICE_SCALES_ROW_MAJOR;
  object scales = nb::none();
  if (has_scales) {
    const int64_t width = recipe.scaling.group;
    const int64_t groups =
        width == SLUICE_WHOLE_ROW ? 1 : (call[0].shape.back() + width - 1) / width;
    scales = scales_have_rows ? call.add_result_of_width(scales_out, groups, recipe.scales)
                              : call.add_laid_out_scales(scales_out, groups, recipe.scales);
  }
  call.run([&](auto *c, auto &v) {
    sluice_output y = v.of[2];
    if (is_fp4) y.dtype = SLUICE_FP4_E2M1X2;
    if (scales_have_rows) call.options.scales = v.of[3];
    return sluice_fused_swiglu(c, v.in(0), v.in(1), &call.options, y);
  });
  return nb::make_tuple(codes, scales);
}

// These two have PyTorch operators of their own, whose every tensor has the rows of gate.

object swiglu_quantize_static(handle gate, handle up, handle gating, handle dtype, float scale) {
  const handle none = Py_None;
  const object zero = nb::int_(0);
  return fused_swiglu_quantize(gate, up, none, none, none, gating, dtype, scale, zero, zero,
                               nb::str("row_major"), none, none)[0];
}

object swiglu_quantize_dynamic(handle gate, handle up, handle gating, handle dtype, handle group,
                               handle power_of_two) {
  const handle none = Py_None;
  return fused_swiglu_quantize(gate, up, none, none, none, gating, dtype, std::nullopt, group,
                               power_of_two, nb::str("row_major"), none, none);
}

}  // namespace

void define_fused_swiglu(nb::module_ &m) {
  const auto [in, out] = annotations();
  m.def("fused_swiglu", fused_swiglu, in, in, in, in, in, in, in, out);
  m.def("fused_swiglu_backward", fused_swiglu_backward, in, in, in, in, in, in, in, out, out, out);
  m.def("fused_swiglu_quantize", fused_swiglu_quantize, in, in, in, in, in, in, in, in, in, in, in,
        out, out);
  m.def("swiglu_quantize_static", swiglu_quantize_static, in, in, in, in, in);
  m.def("swiglu_quantize_dynamic", swiglu_quantize_dynamic, in, in, in, in, in, in);
}

}  // namespace sluice::python
