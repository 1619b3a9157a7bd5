// CUDA, from sm_80.
#include "compiler/ptx_module.h"

namespace sluice {
namespace {

using namespace Halide;

// Each of these takes four lanes apart, and gives four bytes.
constexpr const char *kLanes = R"(%a0 = extractelement $A %a, i32 0
  %a1 = extractelement $A %a, i32 1
  %a2 = extractelement $A %a, i32 2
  %a3 = extractelement $A %a, i32 3
  )";

std::string saturating_pack() {
  const std::string pack = R"(call i32 asm "cvt.pack.sat.s8.s32.b32 $0, $1, $2, $3;", "=r,r,r,r")";
  const std::string pure = " nounwind willreturn memory(none)\n  ";
  return kLanes + ("%high = " + pack + "(i32 %a3, i32 %a2, i32 0)" + pure) +
         ("%all = " + pack + "(i32 %a1, i32 %a0, i32 %high)" + pure) +
         "%r = bitcast i32 %all to $R";
}

// finish.py compiles a module that names SLUICE_SM once for each architecture.
std::string fp8_conversion() {
  return kLanes + ("%has_fp8 = icmp uge i32 SLUICE_SM, " + std::to_string(kFp8Architecture)) + R"(
  %low = call i16 @llvm.nvvm.ff.to.e4m3x2.rn(float %a1, float %a0)
  %high = call i16 @llvm.nvvm.ff.to.e4m3x2.rn(float %a3, float %a2)
  %half = insertelement <2 x i16> poison, i16 %low, i32 0
  %both = insertelement <2 x i16> %half, i16 %high, i32 1
  %codes = bitcast <2 x i16> %both to $R
  %r = select i1 %has_fp8, $R %codes, $R %b)";
}

// Magnitudes of 16 bits are compared two at a time, as f16. The very largest of bf16 are then NaN,
// and so are never found to be below a limit, which does no harm.
Expr all_pairs_below(Bridge &bridge, const Expr &magnitudes, const Expr &limit) {
  const auto pair = [](const Expr &vector, int first) {
    return Internal::Shuffle::make_slice(vector, first, 1, 2);
  };
  Expr largest = pair(magnitudes, 0);
  for (int first = 2; first < magnitudes.type().lanes(); first += 2) {
    largest = bridge.call(largest.type(), R"(%x = bitcast $A %a to <2 x half>
  %y = bitcast $A %b to <2 x half>
  %z = call <2 x half> @llvm.maximum(<2 x half> %x, <2 x half> %y)
  %r = bitcast <2 x half> %z to $R)",
                          {largest, pair(magnitudes, first)});
  }
  return select_range_test(1)(bridge, Primitive::all_below, {largest, pair(limit, 0)});
}

Expr select_ptx(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which == Primitive::all_below && args[0].type().bits() == 16 &&
      args[0].type().lanes() % 2 == 0)
    return all_pairs_below(bridge, args[0], args[1]);
  const auto converted = [&](const Type &result, const std::string &code) {
    return per_register(result.lanes(), args,
                        [&](const Exprs &lanes) { return bridge.call(result, code, lanes); });
  };
  // Both estimates flush subnormals, which neither ever meets.
  switch (which) {
    case Primitive::rough_quotient:
      return args[0] *
             per_register(bridge, 1, "%r = call $R @llvm.nvvm.rcp.approx.ftz.f($R %a)", {args[1]});
    case Primitive::rough_exp2:
      return converted(Float(32), "%r = call $R @llvm.nvvm.ex2.approx.ftz.f32($R %a)");
    case Primitive::widen_bf16:
      // LLVM would move the high half of a word down, only to shift it up again.
      if (args[0].type().lanes() % 2 != 0) return {};
      return converted(Float(32, 2), R"(%word = bitcast $A %a to i32
  %low = shl i32 %word, 16
  %high = call i32 asm "and.b32 $0, $1, 0xffff0000;", "=r,r"(i32 %word) nounwind willreturn memory(none)
  %half = insertelement <2 x i32> poison, i32 %low, i32 0
  %both = insertelement <2 x i32> %half, i32 %high, i32 1
  %r = bitcast <2 x i32> %both to $R)");
    case Primitive::narrow_bf16:
      return converted(UInt(16, 2),
                       "%h = fptrunc $A %a to <2 x bfloat>\n  %r = bitcast <2 x bfloat> %h to $R");
    case Primitive::narrow_byte: return converted(UInt(8, 4), saturating_pack());
    case Primitive::narrow_fp8: return converted(UInt(8, 4), fp8_conversion());
    default: return {};
  }
}

// The sums of a learnable beta use f32's bound for every type, but only f32 needs its bits.
Method method(Element element) {
  return {.f32 = element == Element::f32 ? kSameBitsF32 : Method{}.f32,
          .f16 = kHardwareExponential,
          .bf16 = kHardwareExponential};
}

// An exact reciprocal takes nine instructions and a branch.
Expr select_estimated_reciprocal(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which != Primitive::quotient || !Internal::is_const_one(args[0])) return {};
  return select_ptx(bridge, Primitive::rough_quotient, args);
}

std::vector<Selector> selectors(Element element) {
  std::vector<Selector> all{select_ptx,
                            select_shared_reciprocal(select_ptx),
                            select_cooperative_ptx,
                            select_range_test(1),
                            select_fused,
                            select_hardware_f16,
                            select_nan_keeping_bounds,
                            select_portable};
  if (element != Element::f32) all.insert(all.begin(), select_estimated_reciprocal);
  return all;
}

ThreadSchedule threads(OpKind kind, Element element, DeviceVariant variant) {
  if (variant == kStrided) return {4, kWarp, kPtxBlockThreads, 1};
  const int vector = kWideBytes / storage_type(element).bytes();
  // A mixed op has more to do once for each thread, and its result may be narrower than f32.
  if (!has_groups(kind)) {
    return wide_threads(element, {.vector = kind == OpKind::mixed ? std::max(vector, 8) : vector,
                                  .block = kPtxBlockThreads});
  }
  // Each thread works out its group's scale, so it takes as many elements as any group has.
  const bool is_long = variant == kLongRows || variant == kLongRowsInLayout;
  return wide_threads(element,
                      {.vector = kNvfp4Group, .block = kPtxBlockThreads / (is_long ? 1 : 2)});
}

DeviceTarget describe() {
  return {.name = "cuda",
          // Halide adds no instructions of its own to little-endian, 64-bit IR for this target.
          .halide = Target("arm-64-linux-no_neon"),
          .runs_on_cpus = false,
          .branches_on_range = true,
          .method = method,
          .selectors = selectors,
          .threads = threads,
          .write = write_ptx_module};
}

const RegisterDeviceTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
