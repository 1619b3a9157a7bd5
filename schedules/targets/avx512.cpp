// AVX-512 F, BW, DQ and VL: Skylake server, Zen 4 and later.
#include "schedules/cpu_target.h"

namespace sluice {
namespace {

constexpr int kLanes = 16;

Expr select_avx512(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which != Primitive::rough_quotient) return {};
  return args[0] *
         per_register(bridge, kLanes,
                      "%r = call $R @llvm.x86.avx512.rcp14.ps.512($R %a, $R poison, i16 -1)",
                      {args[1]});
}

CpuTarget describe() {
  return {
      .name = "avx512",
      .halide = Halide::Target("x86-64-linux-sse41-avx-f16c-fma-avx2-avx512-avx512_skylake"),
      .masked_edges = true,
      .streams = true,
      .loops =
          [](const LoopNeeds &needs) {
            return LoopSchedule{needs.gradient ? 64 : 128, needs.streaming ? 8192 : 0};
          },
      .selectors = [](Element element) -> std::vector<Selector> {
        return {select_avx512, select_paired_bf16(element, kLanes), select_hardware_f16,
                select_fused};
      },
  };
}

const RegisterCpuTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
