#include "runtime/experts.h"

#include <cstring>

namespace sluice {

sluice_status ExpertCall::expect_counts(const sluice_input &gate) const {
  if (!has_counts()) return SLUICE_OK;
  const sluice_input &counts = options_.counts;
  const bool divides = counts.rows == 0 ? gate.rows == 0 : gate.rows % counts.rows == 0;
  return dtype_code(counts) == SLUICE_I32 && counts.cols == 1 && divides
             ? SLUICE_OK
             : SLUICE_ERROR_COUNTS_TENSOR;
}

sluice_status ExpertCall::expect_given_scale() const {
  const sluice_input &given = options_.scale_tensor;
  return expect_form(given, SLUICE_F32, given.rows == 1 ? 1 : experts(), 1) == SLUICE_OK
             ? SLUICE_OK
             : SLUICE_ERROR_SCALES_TENSOR;
}

// Validation lets an output be any input of its form, but these are read while it is written.
bool ExpertCall::is_an_output(int input) const {
  const uint64_t address = call.operands[input].address;
  for (int i = call.inputs; i < call.operand_count && address != 0; ++i) {
    if (call.operands[i].address == address) return true;
  }
  return false;
}

sluice_status ExpertCall::divide_among_experts(const sluice_input &gate) {
  if (is_an_output(kWeights) || is_an_output(kCounts)) return SLUICE_ERROR_OVERLAP;
  std::ranges::copy(gating.parameters, parameters_.begin());
  parameters_.back() = 0;
  call.parameters = parameters_;
  call.rows = gate.rows;
  if (is_on_cpu() && !has_weights()) {
    static constexpr float kOne = 1;
    call.operands[kWeights].address = reinterpret_cast<uintptr_t>(&kOne);
    call.sizes[kWeights] = sizeof kOne;
  }
  if (!has_counts()) return SLUICE_OK;

  call.batches = experts();
  if (call.batches > 1) {
    call.rows /= call.batches;
    for (int i = 0; i < call.operand_count; ++i) {
      Operand &operand = call.operands[i];
      const bool is_by_expert =
          i == kCounts || (i == kGivenScale && is_given(options_.scale_tensor));
      operand.batch_stride =
          is_by_expert ? std::exchange(operand.row_stride, 0) : operand.row_stride * call.rows;
    }
  }
  counts_ = call.operands[kCounts];
  return !is_on_cpu() || live_rows().are_valid(call.batches) ? SLUICE_OK
                                                             : SLUICE_ERROR_INVALID_COUNT;
}

float ExpertCall::given_scale(int64_t expert) const {
  float value = 0;
  std::memcpy(&value, pointer_to(given_scale_) + expert * given_scale_.batch_stride * sizeof value,
              sizeof value);
  return value;
}

sluice_status ExpertCall::use_given_scale() {
  takes_scale_ = true;
  if (!is_given(options_.scale_tensor)) {
    parameters_.back() = options_.scale;
    return is_valid_scale(options_.scale) ? SLUICE_OK : SLUICE_ERROR_INVALID_SCALE;
  }
  if (options_.scale != 0) return SLUICE_ERROR_UNUSED_OPTION;
  if (!is_on_cpu()) return SLUICE_OK;
  reads_scale_ = true;
  given_scale_ = call.operands[kGivenScale];
  if (options_.scale_tensor.rows == 1)
    return is_valid_scale(given_scale(0)) ? SLUICE_OK : SLUICE_ERROR_INVALID_SCALE;
  // That of an expert with no rows is often infinite, being a quotient by their largest value.
  for (int64_t expert = 0; expert < call.batches && call.rows > 0 && call.cols > 0; ++expert) {
    if (live_rows().of(expert) > 0 && !is_valid_scale(given_scale(expert)))
      return SLUICE_ERROR_INVALID_SCALE;
  }
  return SLUICE_OK;
}

void ExpertCall::keep(std::initializer_list<int> views, int inputs) {
  const Operands operands = call.operands;
  const auto sizes = call.sizes;
  call.inputs = inputs;
  call.operand_count = 0;
  const auto add = [&](int view) {
    call.operands[call.operand_count] = operands[view];
    call.sizes[call.operand_count++] = sizes[view];
  };
  if (is_on_cpu()) {
    for (const int view : views) add(view);
    return;
  }
  const DeviceMemory memory = executor.memory;
  const auto add_with_memory = [&](int view) {
    executor.memory.handles[call.operand_count] = memory.handles[view];
    executor.memory.placements[call.operand_count] = memory.placements[view];
    add(view);
  };
  for (const int view : views) add_with_memory(view);
  if (takes_scale_) add_with_memory(kGivenScale);
  add_with_memory(kCounts);
}

sluice_status ExpertCall::run(const Op &op) {
  if (call.elements() == 0) return SLUICE_OK;
  if (!has_counts() && !has_weights()) lengthen_rows(call, call.inputs, op.operand_count);
  if (!is_on_cpu() || (!has_counts() && !reads_scale_)) return executor.run(op, call);
  const CpuOp kernels = executor.cpu_op(op, call);
  const Role role = this->role();
  for_live_rows([&](Call &part, int64_t, const CpuSettings &settings) {
    run_on_cpu(kernels, part, settings, role);
  });
  return SLUICE_OK;
}

}  // namespace sluice
