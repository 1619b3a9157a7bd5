// AVX2 with FMA and F16C: Haswell, Zen and later. Its reciprocal estimate is too coarse even for
// bf16, and refining it costs more than a divide, so every type divides.
#include "compiler/lowering/lookups.h"
#include "compiler/lowering/x86_instructions.h"
#include "schedules/cpu_target.h"

namespace sluice {
namespace {

constexpr int kLanes = 8;

Schedule schedule(const KernelKind &kernel) {
  if (kernel.is_derivative || kernel.is_general)
    return {.vector = 32, .stages = {{"exponential", {.vector = 32, .unroll = 1, .tile = 128}}}};
  if (kernel.writes_bytes) return {.vector = 32, .unroll = 2, .lag = 8};
  return {.vector = 16, .unroll = 8, .lag = 4};
}

CpuTarget describe() {
  return {
      .name = "avx2",
      .halide = Halide::Target("x86-64-linux-sse41-avx-f16c-fma-avx2"),
      .streams = true,
      .guarded_lanes = 2 * kLanes,
      .method = {.f32 = kSameBitsF32, .f16 = {8, 2}, .bf16 = {8, 2}},
      .schedule = schedule,
      .selectors = [](bool stays_bf16) -> std::vector<Selector> {
        return {select_paired_bf16(stays_bf16, kLanes), select_hardware_f16, select_fused,
                select_x86(kLanes), select_shuffled_lookup(4 * kLanes, "llvm.x86.avx2.pshuf.b")};
      },
  };
}

const RegisterCpuTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
