// AVX2 with FMA and F16C: Haswell, Zen and later. Its reciprocal estimate is too coarse even for
// bf16, and refining it costs more than a divide, so every type divides.
#include "schedules/cpu_target.h"
#include "schedules/lowering/lookups.h"

namespace sluice {
namespace {

constexpr int kLanes = 8;
constexpr Schedule kInTwoLoops{.vector = 32, .fission = 256};

CpuTarget describe() {
  return {
      .name = "avx2",
      .halide = Halide::Target("x86-64-linux-sse41-avx-f16c-fma-avx2"),
      .streams = true,
      .schedules = {{{32}, kInTwoLoops, kInTwoLoops, kInTwoLoops}},
      .selectors = [](Element element) -> std::vector<Selector> {
        return {select_paired_bf16(element, kLanes), select_hardware_f16, select_fused,
                select_x86_bounds(kLanes),
                select_shuffled_lookup(4 * kLanes, "llvm.x86.avx2.pshuf.b")};
      },
  };
}

const RegisterCpuTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
