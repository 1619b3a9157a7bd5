// AVX-512 F, BW, DQ and VL: Skylake server, Zen 4 and later.
#include "schedules/cpu_target.h"

namespace sluice {
namespace {

constexpr int kLanes = 16;

Expr select_avx512(Bridge &bridge, Primitive which, const Exprs &args) {
  const auto instruction = [&](const std::string &call, const Exprs &operands) {
    return per_register(bridge, kLanes, "%r = call $R @llvm.x86.avx512." + call, operands);
  };
  switch (which) {
    case Primitive::fraction:  // 9 rounds down without raising the inexact flag
      return instruction("mask.reduce.ps.512($R %a, i32 9, $R poison, i16 -1, i32 4)", args);
    case Primitive::scale:
      return instruction("mask.scalef.ps.512($R %a, $R %b, $R poison, i16 -1, i32 4)", args);
    case Primitive::rough_quotient:
      return args[0] * instruction("rcp14.ps.512($R %a, $R poison, i16 -1)", {args[1]});
    default: return {};
  }
}

CpuTarget describe() {
  return {
      .name = "avx512",
      .halide = Halide::Target("x86-64-linux-sse41-avx-f16c-fma-avx2-avx512-avx512_skylake"),
      .native_scaling = true,
      .masked_edges = true,
      .streams = true,
      .loops = [](Element, bool streaming) { return LoopSchedule{64, streaming ? 2048 : 0}; },
      .selectors = [](Element) -> std::vector<Selector> {
        return {select_avx512, select_paired_bf16(kLanes), select_hardware_f16, select_fused,
                select_portable};
      },
  };
}

const RegisterCpuTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
