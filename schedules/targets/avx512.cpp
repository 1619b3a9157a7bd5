// AVX-512 F, BW, DQ and VL: Skylake server, Zen 4 and later.
#include "compiler/lowering/lookups.h"
#include "compiler/lowering/x86_instructions.h"
#include "schedules/cpu_target.h"

namespace sluice {
namespace {

constexpr int kLanes = 16;

// vrangeps takes the larger of two magnitudes in one step. It ignores a quiet NaN, but returns a
// signalling one with its sign, so its results are compared as unsigned integers.
Expr all_magnitudes_below(Bridge &bridge, const Expr &values, const Expr &limit) {
  const int half = values.type().lanes() / 2;
  const auto part = [&](const Expr &vector, int begin) {
    return Halide::Internal::Shuffle::make_slice(vector, begin, 1, half);
  };
  const Expr larger = per_register(
      bridge, kLanes,
      "%r = call $R @llvm.x86.avx512.mask.range.ps.512($R %a, $R %b, i32 11, $R poison, i16 -1, "
      "i32 8)",
      {part(values, 0), part(values, half)});
  const Halide::Type bits = Halide::UInt(32, half);
  return select_range_test(4 * kLanes)(
      bridge, Primitive::all_below, {reinterpret(bits, larger), reinterpret(bits, part(limit, 0))});
}

Expr select_avx512(Bridge &bridge, Primitive which, const Exprs &args) {
  const Halide::Type type = args[0].type();
  if (which == Primitive::all_below && type.is_float() && type.lanes() > kLanes)
    return all_magnitudes_below(bridge, args[0], args[1]);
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

Schedule schedule(const KernelKind &kernel) {
  if (kernel.writes_bytes) return {.vector = 64, .unroll = 4, .lag = 4};
  const bool is_long =
      kernel.is_derivative && (kernel.is_general || kernel.element == Element::f32);
  return {.vector = 32, .unroll = is_long ? 4 : 8, .lag = kernel.element == Element::f32 ? 3 : 2};
}

CpuTarget describe() {
  return {
      .name = "avx512",
      .halide = Halide::Target("x86-64-linux-sse41-avx-f16c-fma-avx2-avx512-avx512_skylake"),
      .masked_edges = true,
      .streams = true,
      .guarded_lanes = 2 * kLanes,
      .method = {.f32 = kSameBitsF32, .f16 = {16, 2}, .bf16 = {32, 1}},
      .schedule = schedule,
      .selectors = [](bool stays_bf16) -> std::vector<Selector> {
        return {
            select_avx512,       select_paired_bf16(stays_bf16, kLanes),
            select_hardware_f16, select_fused,
            select_x86(kLanes),  select_shuffled_lookup(4 * kLanes, "llvm.x86.avx512.pshuf.b.512")};
      },
      .extensions = {{"avx512_cannonlake", select_vbmi}},
  };
}

const RegisterCpuTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
