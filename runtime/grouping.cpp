#include "runtime/grouping.h"

#include <algorithm>

#include "runtime/validate.h"

namespace sluice {
namespace {

// Column-major scales start each column on 16 bytes.
constexpr int kColumnRowMultiple = 4;

bool is_valid_group(int group, sluice_dtype scales) {
  if (scales == SLUICE_FP8_E4M3) return group == kNvfp4Group;
  return group == 32 || group == 64 || group == 128 ||
         (group == SLUICE_WHOLE_ROW && scales == SLUICE_F32);
}

// Sets the fields that follow from the layout, and the elements of one expert's scales.
sluice_status lay_out(int layout, sluice_dtype dtype, int64_t rows, Grouping &grouping,
                      int64_t &length) {
  if (layout < SLUICE_SCALES_ROW_MAJOR || layout > SLUICE_SCALES_TILED)
    return SLUICE_ERROR_SCALE_LAYOUT;
  const bool is_tiled = layout == SLUICE_SCALES_TILED;
  const bool is_column_major = layout == SLUICE_SCALES_COLUMN_MAJOR;
  const int64_t in_word = is_tiled || (is_column_major && dtype != SLUICE_F32) ? kScalesInWord : 1;
  int64_t row_multiple = is_column_major ? kColumnRowMultiple : 1;
  if (is_tiled) row_multiple = kRowsInScaleTile;
  if (__builtin_add_overflow(rows, -rows & (row_multiple - 1), &grouping.padded_rows) ||
      __builtin_add_overflow(grouping.groups, -grouping.groups & (in_word - 1),
                             &grouping.padded_groups) ||
      __builtin_mul_overflow(grouping.padded_rows, grouping.padded_groups, &length)) {
    return SLUICE_ERROR_EXTENT_OVERFLOW;
  }
  grouping.layout = {.row_stride = is_tiled ? grouping.padded_groups : in_word,
                     .group_stride = is_tiled ? kRowsInScaleTile : grouping.padded_rows,
                     .tile_mask = is_tiled ? kRowsInScaleTile - 1 : 0,
                     .word_mask = in_word - 1};
  return SLUICE_OK;
}

}  // namespace

sluice_status find_grouping(const sluice_swiglu_options &options, const sluice_input &gate,
                            int64_t experts, Grouping &grouping) {
  const sluice_output &scales = options.scales;
  const int group = options.scaling.group;
  if (!is_valid_group(group, scales.dtype)) return SLUICE_ERROR_INVALID_GROUP;
  grouping.cols = group == SLUICE_WHOLE_ROW ? std::max<int64_t>(gate.cols, 1) : group;
  grouping.groups = group == SLUICE_WHOLE_ROW ? 1 : gate.cols / group + int{gate.cols % group != 0};
  const int layout = as_integer(options.scale_layout);
  int64_t length = 0;
  const sluice_status status =
      lay_out(layout, scales.dtype, experts == 0 ? 0 : gate.rows / experts, grouping, length);
  if (status != SLUICE_OK) return status;
  const bool fits = layout == SLUICE_SCALES_ROW_MAJOR
                        ? scales.rows == gate.rows && scales.cols == grouping.groups
                        : !__builtin_mul_overflow(length, experts, &length) && scales.rows == 1 &&
                              scales.cols == length && (length == 0 || scales.col_stride == 1);
  return fits ? SLUICE_OK : SLUICE_ERROR_SCALES_TENSOR;
}

}  // namespace sluice

sluice_status sluice_scales_length(sluice_scale_layout layout, sluice_dtype dtype, int64_t rows,
                                   int64_t groups, int64_t *length) {
  using namespace sluice;
  if (length == nullptr) return SLUICE_ERROR_NULL_POINTER;
  if ((rows | groups) < 0) return SLUICE_ERROR_NEGATIVE_SHAPE;
  const int type = as_integer(dtype);
  if (type != SLUICE_F32 && type != SLUICE_E8M0 && type != SLUICE_FP8_E4M3)
    return SLUICE_ERROR_SCALES_TENSOR;
  Grouping grouping{.groups = groups};
  int64_t found = 0;
  const sluice_status status = lay_out(as_integer(layout), dtype, rows, grouping, found);
  if (status == SLUICE_OK) *length = found;
  return status;
}
