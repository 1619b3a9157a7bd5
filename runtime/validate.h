// Turns a caller's views into a Call, or refuses them.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstring>
#include <utility>

#include "runtime/call.h"
#include "runtime/overlap.h"

namespace sluice {

template <size_t Inputs, size_t Outputs>
struct Views {
  std::array<const sluice_input *, Inputs> inputs;
  std::array<const sluice_output *, Outputs> outputs;

  // Calls `visit(index, view)` on each until one returns a failure.
  template <typename Visit>
  [[gnu::always_inline]] sluice_status each(Visit visit) const {
    sluice_status status = SLUICE_OK;
    static_cast<void>(all([&](size_t i, const auto &view) __attribute__((always_inline)) {
      status = visit(i, view);
      return status == SLUICE_OK;
    }));
    return status;
  }

  // Whether `test(index, view)` holds for each.
  template <typename Test>
  [[gnu::always_inline]] bool all(Test test) const {
    return
        [&]<size_t... In, size_t... Out>(std::index_sequence<In...>, std::index_sequence<Out...>)
            __attribute__((always_inline)) {
              return (test(In, *inputs[In]) && ...) && (test(Inputs + Out, *outputs[Out]) && ...);
            }(std::make_index_sequence<Inputs>(), std::make_index_sequence<Outputs>());
  }
};

// A C caller can store anything in an enum.
inline int as_integer(const auto &enumerator) {
  int value = 0;
  std::memcpy(&value, &enumerator, sizeof value);
  return value;
}

inline int dtype_code(const auto &view) { return as_integer(view.dtype); }

inline bool is_valid_scale(float scale) { return scale > 0 && std::isfinite(scale); }

inline sluice_status expect_form(const auto &view, int dtype, int64_t rows, int64_t cols) {
  if (dtype_code(view) != dtype) return SLUICE_ERROR_DTYPE_MISMATCH;
  return view.rows == rows && view.cols == cols ? SLUICE_OK : SLUICE_ERROR_SHAPE_MISMATCH;
}

// `model` is of a type that arithmetic is done on.
inline sluice_status expect_like(const auto &view, const sluice_input &model) {
  if (dtype_code(model) > SLUICE_BF16) return SLUICE_ERROR_UNSUPPORTED_DTYPE;
  return expect_form(view, dtype_code(model), model.rows, model.cols);
}

namespace validation {

inline int element_size(sluice_dtype dtype) {
  if (dtype <= SLUICE_BF16) return 2 << int{dtype == SLUICE_F32};
  return dtype == SLUICE_I32 ? 4 : 1;
}

// See Call::type_index.
inline int type_index(const sluice_input &first) {
  return first.dtype <= SLUICE_BF16 ? first.dtype - 1 : 0;
}

inline sluice_status check_fields(const auto &view) {
  const int dtype = dtype_code(view);
  if (dtype < SLUICE_F32 || dtype > SLUICE_I32) return SLUICE_ERROR_UNKNOWN_DTYPE;
  if ((view.rows | view.cols) < 0) return SLUICE_ERROR_NEGATIVE_SHAPE;
  if ((view.row_stride | view.col_stride) < 0) return SLUICE_ERROR_NEGATIVE_STRIDE;
  return view.offset < 0 ? SLUICE_ERROR_NEGATIVE_OFFSET : SLUICE_OK;
}

// For a view that is not empty.
[[gnu::always_inline]] inline sluice_status locate(const auto &view, Placement memory,
                                                   Footprint &found) {
  const int size = element_size(view.dtype);
  int64_t down = 0;
  int64_t across = 0;
  int64_t last = 0;
  int64_t last_byte = 0;
  uint64_t end = 0;
  if (__builtin_mul_overflow(view.rows - 1, view.row_stride, &down) ||
      __builtin_mul_overflow(view.cols - 1, view.col_stride, &across) ||
      __builtin_add_overflow(down, across, &last) ||
      __builtin_add_overflow(last, view.offset, &last) ||
      __builtin_mul_overflow(last, size, &last_byte) ||
      __builtin_add_overflow(memory.begin, static_cast<uint64_t>(last_byte) + size, &end)) {
    return SLUICE_ERROR_EXTENT_OVERFLOW;
  }
  if (end > memory.end) return SLUICE_ERROR_OUT_OF_BOUNDS;
  // A stride that is never stepped must not make equal views look different.
  found = {memory.begin + static_cast<uint64_t>(view.offset) * size,
           end,
           view.rows,
           view.cols,
           view.rows == 1 ? 0 : view.row_stride,
           view.cols == 1 ? 0 : view.col_stride,
           size};
  return SLUICE_OK;
}

// Only the first `Elementwise` outputs may be one of the inputs.
template <size_t Inputs, size_t Elementwise, size_t Count>
[[gnu::always_inline]] inline sluice_status check_overlap(
    const std::array<Footprint, Count> &views) {
#pragma GCC unroll 4
  for (size_t out = Inputs; out < Count; ++out) {
    const Footprint &output = views[out];
    const bool separate_rows =
        output.col_stride == 1 && (output.rows == 1 || output.row_stride >= output.cols);
    if (!separate_rows && overlaps_itself(Footprint(output))) return SLUICE_ERROR_SELF_OVERLAP;
#pragma GCC unroll 8
    for (size_t i = 0; i < out; ++i) {
      const Footprint &other = views[i];
      if (other.end <= output.begin || output.end <= other.begin) continue;
      if (!output.has_form_of(other)) return SLUICE_ERROR_OVERLAP;
      if (other.begin == output.begin && i < Inputs && out < Inputs + Elementwise) continue;
      if (share_bytes(Footprint(output), Footprint(other))) return SLUICE_ERROR_OVERLAP;
    }
  }
  return SLUICE_OK;
}

}  // namespace validation

// `expect(index, view)` checks a view's type and shape, and `place(index, data, placement)` says
// which memory its data stands for. The call takes the first view's type and shape.
template <size_t Elementwise, size_t Inputs, size_t Outputs>
[[gnu::always_inline]] inline sluice_status validate(const Views<Inputs, Outputs> &views,
                                                     Call &call, auto expect, auto place) {
  constexpr size_t kCount = Inputs + Outputs;
  static_assert(kCount <= kMaxOperands);
  sluice_status status =
      views.each([](size_t, const auto &view) { return validation::check_fields(view); });
  if (status == SLUICE_OK) status = views.each(expect);
  if (status != SLUICE_OK) return status;

  std::array<Footprint, kCount> found;
  status = views.each([&](size_t i, const auto &view) __attribute__((always_inline)) {
    sluice_status located = SLUICE_OK;
    if (view.rows == 0 || view.cols == 0) {
      found[i] = {.rows = 1, .cols = 1, .element_size = 1};
    } else {
      if (view.data == nullptr) return SLUICE_ERROR_NULL_POINTER;
      Placement memory{};
      located = place(i, view.data, memory);
      if (located == SLUICE_OK) located = validation::locate(view, memory, found[i]);
      if (located != SLUICE_OK) return located;
    }
    call.operands[i] = {found[i].begin, found[i].row_stride, found[i].col_stride, 0};
    call.sizes[i] = found[i].element_size;
    return located;
  });
  if (status != SLUICE_OK) return status;

  const sluice_input &first = *views.inputs[0];
  call.type_index = validation::type_index(first);
  call.batches = 1;
  call.partial_sums = {};
  call.rows = first.cols == 0 ? 0 : first.rows;
  call.cols = first.cols;
  call.inputs = Inputs;
  call.operand_count = kCount;
  return validation::check_overlap<Inputs, Elementwise>(found);
}

}  // namespace sluice
