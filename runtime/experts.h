// A SwiGLU call with options: its weights, its experts and their counts, and its given scale.
#pragma once

#include <initializer_list>

#include "runtime/cpu/live_rows.h"
#include "runtime/dispatch.h"
#include "runtime/gating.h"

namespace sluice {

// The views of a forward call and of a backward one, in the order that they are validated.
enum ForwardView : uint8_t { kGate, kUp, kWeights, kGivenScale, kCounts, kResult, kScales };
enum BackwardView : uint8_t { kDyView = kGivenScale, kDgate = kResult, kDup, kDweights };

// One that has data is no absent view, but one whose dtype was forgotten.
inline bool is_given(const auto &view) {
  return dtype_code(view) != SLUICE_NO_DTYPE || view.data != nullptr;
}

inline bool gives_scale(const sluice_swiglu_options &options) {
  return options.scale != 0 || is_given(options.scale_tensor);
}

inline bool describes_scales(const sluice_swiglu_options &options) {
  return (options.scaling.group | options.scaling.power_of_two |
          as_integer(options.scale_layout)) != 0;
}

inline constexpr sluice_swiglu_options kNoOptions{};

// What stands for an absent view in validation.
inline constexpr sluice_input kNoInput{.dtype = SLUICE_U8};
inline constexpr sluice_output kNoOutput{.dtype = SLUICE_U8};

inline const sluice_input *or_none(const sluice_input &view) {
  return is_given(view) ? &view : &kNoInput;
}

class ExpertCall {
 public:
  ExpertCall(const sluice_context *context, const sluice_swiglu_options &options)
      : executor(context), gating(check_gating(options.gating)), options_(options) {}

  // Validates a forward call. `expect` checks the form of y and of the scales.
  sluice_status accept(const sluice_input &gate, const sluice_input &up, const sluice_output &y,
                       const sluice_output &scales, auto expect) {
    const sluice_input *given = or_none(options_.scale_tensor);
    const sluice_status status = accept<1>(
        Views<5, 2>{{&gate, &up, or_none(options_.weights), given, or_none(options_.counts)},
                    {&y, &scales}},
        [&](size_t i, const auto &view) {
          if (i == kGivenScale) return given == &kNoInput ? SLUICE_OK : expect_given_scale();
          return i < kResult ? expect_like(view, gate) : expect(i);
        });
    if (status != SLUICE_OK || given == &kNoInput) return status;
    return is_an_output(kGivenScale) ? SLUICE_ERROR_OVERLAP : SLUICE_OK;
  }

  // `expect` checks every view but the weights and the counts.
  template <size_t Elementwise, size_t Outputs>
  sluice_status accept(const Views<5, Outputs> &views, auto expect) {
    if (gating.status != SLUICE_OK) return gating.status;
    const sluice_input &gate = *views.inputs[kGate];
    const sluice_status status =
        executor.accept<Elementwise>(views, call, [&](size_t i, const auto &view) {
          if (i == kWeights) return has_weights() ? expect_weights(view, gate) : SLUICE_OK;
          return i == kCounts ? expect_counts(gate) : expect(i, view);
        });
    return status == SLUICE_OK ? divide_among_experts(gate) : status;
  }

  static sluice_status expect_weights(const auto &view, const sluice_input &gate) {
    return expect_form(view, SLUICE_F32, gate.rows, 1) == SLUICE_OK ? SLUICE_OK
                                                                    : SLUICE_ERROR_WEIGHTS_TENSOR;
  }

  // For an op whose last parameter is a given scale. Refuses one that is not valid.
  sluice_status use_given_scale();
  void set_last_parameter(float value) { parameters_.back() = value; }

  // Makes these views the operands of an op, which has this many inputs. Those that a GPU's kernel
  // takes after them follow.
  void keep(std::initializer_list<int> views, int inputs);

  // Runs an elementwise op on the live rows.
  sluice_status run(const Op &op);

  // On a CPU, calls `task(part, first_row, settings)` for runs of an expert's live rows.
  void for_live_rows(const auto &task) const {
    live_rows().for_each(
        call, executor.settings.cpu,
        [&](int64_t expert, int64_t begin, int64_t end, const CpuSettings &settings) {
          Parameters parameters = parameters_;
          if (reads_scale_) parameters.back() = given_scale(expert);
          Call part = call.part({begin, end - begin, 0, call.cols}, expert, 1);
          part.parameters = parameters;
          task(part, begin, settings);
        });
  }

  [[nodiscard]] Role role() const {
    return executor.role_for(call, live_rows().in_all(call.batches) * call.cols);
  }
  [[nodiscard]] bool has_weights() const { return is_given(options_.weights); }
  [[nodiscard]] bool has_counts() const { return is_given(options_.counts); }
  [[nodiscard]] int64_t experts() const { return has_counts() ? options_.counts.rows : 1; }
  [[nodiscard]] bool is_on_cpu() const { return executor.settings.device == nullptr; }
  // The kernels of a plain gating give the same bits, but take no interleaved input.
  [[nodiscard]] bool has_plain_quantizers() const {
    return is_on_cpu() && gating.plain && call.operands[kGate].col_stride != 2;
  }

  Executor executor;
  Call call;  // with a batch for each expert
  const CheckedGating gating;

 private:
  using Parameters = std::array<float, kSwigluParameters>;

  [[nodiscard]] sluice_status expect_counts(const sluice_input &gate) const;
  [[nodiscard]] sluice_status expect_given_scale() const;
  [[nodiscard]] bool is_an_output(int input) const;
  sluice_status divide_among_experts(const sluice_input &gate);
  [[nodiscard]] LiveRows live_rows() const {
    return {has_counts() ? &counts_ : nullptr, call.rows};
  }
  [[nodiscard]] float given_scale(int64_t expert) const;

  const sluice_swiglu_options &options_;
  Parameters parameters_;
  Operand counts_, given_scale_;
  bool takes_scale_ = false, reads_scale_ = false;
};

// The two kinds of quantised result. Each links only its own kernels.
sluice_status swiglu_with_given_scale(const sluice_context *context, const sluice_input &gate,
                                      const sluice_input &up, const sluice_swiglu_options &options,
                                      const sluice_output &q);
sluice_status swiglu_with_computed_scales(const sluice_context *context, const sluice_input &gate,
                                          const sluice_input &up,
                                          const sluice_swiglu_options &options,
                                          const sluice_output &q);

inline const Op &op_for_given_scale(bool is_int8, bool is_plain) {
  if (is_plain) return is_int8 ? ops::plain_swiglu_static_int8 : ops::plain_swiglu_static_fp8;
  return is_int8 ? ops::swiglu_static_int8 : ops::swiglu_static_fp8;
}

}  // namespace sluice
