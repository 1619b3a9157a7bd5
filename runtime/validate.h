// Turns a caller's views into a Call, or refuses them. Inline, since it is most of a small call.
#pragma once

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
#pragma GCC unroll 4
    for (size_t i = 0; i < Inputs; ++i) {
      if (status == SLUICE_OK) status = visit(i, *inputs[i]);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < Outputs; ++i) {
      if (status == SLUICE_OK) status = visit(Inputs + i, *outputs[i]);
    }
    return status;
  }
};

namespace validation {

// Read as an integer, because a C caller can store anything in an enum.
inline int dtype_of(const auto &view) {
  int dtype = 0;
  std::memcpy(&dtype, &view.dtype, sizeof dtype);
  return dtype;
}

inline sluice_status check_fields(const auto &view, const sluice_input &first) {
  const int dtype = dtype_of(view);
  if (dtype < SLUICE_F32 || dtype > SLUICE_BF16) return SLUICE_ERROR_UNKNOWN_DTYPE;
  if (dtype != dtype_of(first)) return SLUICE_ERROR_DTYPE_MISMATCH;
  if ((view.rows | view.cols) < 0) return SLUICE_ERROR_NEGATIVE_SHAPE;
  if (view.rows != first.rows || view.cols != first.cols) return SLUICE_ERROR_SHAPE_MISMATCH;
  if ((view.row_stride | view.col_stride) < 0) return SLUICE_ERROR_NEGATIVE_STRIDE;
  return view.offset < 0 ? SLUICE_ERROR_NEGATIVE_OFFSET : SLUICE_OK;
}

// Finds where a view that is not empty starts and ends.
inline sluice_status locate(const auto &view, Placement memory, int element_size, Operand &operand,
                            uint64_t &end) {
  const uint64_t base = memory.begin;
  int64_t down = 0;
  int64_t across = 0;
  int64_t last = 0;
  int64_t last_byte = 0;
  uint64_t limit = 0;
  if (__builtin_mul_overflow(view.rows - 1, view.row_stride, &down) ||
      __builtin_mul_overflow(view.cols - 1, view.col_stride, &across) ||
      __builtin_add_overflow(down, across, &last) ||
      __builtin_add_overflow(last, view.offset, &last) ||
      __builtin_mul_overflow(last, element_size, &last_byte) ||
      __builtin_add_overflow(base, static_cast<uint64_t>(last_byte) + element_size, &limit)) {
    return SLUICE_ERROR_EXTENT_OVERFLOW;
  }
  if (limit > memory.end) return SLUICE_ERROR_OUT_OF_BOUNDS;
  // A stride that is never stepped must not make equal views look different.
  operand = {base + static_cast<uint64_t>(view.offset) * element_size,
             view.rows == 1 ? 0 : view.row_stride, view.cols == 1 ? 0 : view.col_stride};
  end = limit;
  return SLUICE_OK;
}

template <size_t Inputs, size_t Count>
inline sluice_status check_overlap(const Call &call, const std::array<uint64_t, Count> &ends) {
#pragma GCC unroll 4
  for (size_t out = Inputs; out < Count; ++out) {
    const Operand &output = call.operands[out];
    const bool separate_rows =
        output.col_stride == 1 && (call.rows == 1 || output.row_stride >= call.cols);
    if (!separate_rows && overlaps_itself(call, output)) return SLUICE_ERROR_SELF_OVERLAP;
#pragma GCC unroll 8
    for (size_t i = 0; i < out; ++i) {
      const Operand &other = call.operands[i];
      if (ends[i] <= output.address || ends[out] <= other.address) continue;
      if (other.row_stride != output.row_stride || other.col_stride != output.col_stride) {
        return SLUICE_ERROR_OVERLAP;
      }
      if (other.address == output.address && i < Inputs) continue;
      const uint64_t distance = other.address < output.address ? output.address - other.address
                                                               : other.address - output.address;
      if (share_bytes(call, output, static_cast<int64_t>(distance))) return SLUICE_ERROR_OVERLAP;
    }
  }
  return SLUICE_OK;
}

// Makes rows as long as they can be, along the output's shorter stride.
template <size_t Count>
inline void lengthen_rows(Call &call) {
  if (call.rows > 1) {
    const Operand &output = call.operands[Count - 1];
    if (call.cols == 1 || output.row_stride < output.col_stride) {
      std::swap(call.rows, call.cols);
      for (size_t i = 0; i < Count; ++i) {
        std::swap(call.operands[i].row_stride, call.operands[i].col_stride);
      }
    }
    for (size_t i = 0; i < Count; ++i) {
      if (call.operands[i].row_stride != call.cols * call.operands[i].col_stride) return;
    }
    call.cols *= std::exchange(call.rows, 1);
  } else if (call.cols == 1) {
    for (size_t i = 0; i < Count; ++i) call.operands[i].col_stride = 1;
  }
}

}  // namespace validation

inline sluice_status place_flat(size_t /*index*/, const void *data, Placement &memory) {
  memory = {reinterpret_cast<uintptr_t>(data), UINTPTR_MAX};
  return SLUICE_OK;
}

// On success, `call` has no elements if the views are empty.
// `place(index, data, placement)` says which memory a view's data stands for.
template <size_t Inputs, size_t Outputs>
[[gnu::always_inline]] inline sluice_status validate(const Views<Inputs, Outputs> &views,
                                                     Call &call, auto place) {
  constexpr size_t kCount = Inputs + Outputs;
  static_assert(kCount <= kMaxOperands);
  const sluice_input &first = *views.inputs[0];
  sluice_status status =
      views.each([&](size_t, const auto &view) { return validation::check_fields(view, first); });
  if (status != SLUICE_OK) return status;

  call.dtype = first.dtype;
  call.element_size = first.dtype == SLUICE_F32 ? 4 : 2;
  call.rows = first.cols == 0 ? 0 : first.rows;
  call.cols = first.cols;
  call.inputs = Inputs;
  call.operand_count = kCount;
  if (call.rows == 0) return SLUICE_OK;

  std::array<uint64_t, kCount> ends{};
  status = views.each([&](size_t i, const auto &view) {
    if (view.data == nullptr) return SLUICE_ERROR_NULL_POINTER;
    Placement memory{};
    const sluice_status placed = place(i, view.data, memory);
    if (placed != SLUICE_OK) return placed;
    return validation::locate(view, memory, call.element_size, call.operands[i], ends[i]);
  });
  if (status == SLUICE_OK) status = validation::check_overlap<Inputs>(call, ends);
  if (status == SLUICE_OK) validation::lengthen_rows<kCount>(call);
  return status;
}

}  // namespace sluice
