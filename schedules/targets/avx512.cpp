// AVX-512 F, BW, DQ and VL: Skylake server, Zen 4 and later.
#include "schedules/cpu_target.h"
#include "schedules/lowering/lookups.h"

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

// As assembly, because LLVM would refuse the intrinsic in a function that may lack VBMI.
Expr select_vbmi(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which != Primitive::lookup) return {};
  constexpr int kBytes = 4 * kLanes;
  return per_register(kBytes, args, [&](const Exprs &index) {
    const auto half = [&](int first) {
      return bridge.call(
          index[0].type(),
          R"(%r = call $R asm "vpermi2b $3, $2, $0", "=v,0,v,v"($R %a, $R %b, $R %c))",
          {index[0], table_bytes(bridge, first, kBytes),
           table_bytes(bridge, first + kBytes, kBytes)});
    };
    return select(reinterpret(Halide::Int(8, kBytes), index[0]) < 0, half(2 * kBytes), half(0));
  });
}

CpuTarget describe() {
  return {
      .name = "avx512",
      .halide = Halide::Target("x86-64-linux-sse41-avx-f16c-fma-avx2-avx512-avx512_skylake"),
      .masked_edges = true,
      .streams = true,
      .schedules = {{{128}, {128}, {64}, {64}}},
      .selectors = [](Element element) -> std::vector<Selector> {
        return {select_avx512,
                select_paired_bf16(element, kLanes),
                select_hardware_f16,
                select_fused,
                select_x86_bounds(kLanes),
                select_shuffled_lookup(4 * kLanes, "llvm.x86.avx512.pshuf.b.512")};
      },
      .lookup_extension = {"-avx512_cannonlake", select_vbmi},
  };
}

const RegisterCpuTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
