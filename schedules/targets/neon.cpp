// NEON on plain ARMv8-A, which converts f16 in hardware but does no arithmetic in it.
#include <numeric>

#include "compiler/lowering/lookups.h"
#include "schedules/cpu_target.h"

namespace sluice {
namespace {

constexpr int kLanes = 4;

// Volatile stops LLVM from hoisting the load out of the loop.
Expr reloaded(Bridge &bridge, const Expr &constant) {
  const auto value = static_cast<float>(Halide::Internal::as_const_float(constant).value_or(0));
  return per_register(bridge, kLanes, "%r = load volatile $R, ptr " + bridge.constant(value),
                      {constant});
}

Expr reloaded_parameter(Bridge &bridge, const Expr &index) {
  using namespace Halide::Internal;
  const Expr value =
      bridge.call(Halide::Float(32),
                  "%at = getelementptr float, ptr %a, i32 %b\n  %r = load volatile float, ptr %at",
                  {Variable::make(Halide::Handle(), "parameters"),
                   static_cast<int>(as_const_int(index).value_or(0))});
  return Broadcast::make(value, index.type().lanes());
}

// fmla overwrites its addend, so a constant one has to be copied first. Loading it anew leaves that
// to the idle load pipes and frees its register. 1 is an immediate, which suits narrow cores
// better.
Expr select_loaded_constants(Bridge &bridge, Primitive which, const Exprs &args) {
  using namespace Halide::Internal;
  if (which == Primitive::reloaded) return reloaded(bridge, args[0]);
  if (which == Primitive::parameter) return reloaded_parameter(bridge, args[0]);
  if (which != Primitive::fma && which != Primitive::mul_add) return {};
  if (args[2].type().is_scalar() || !is_const(args[2]) || is_const_one(args[2])) return {};
  return select_fused(bridge, which, {args[0], args[1], reloaded(bridge, args[2])});
}

// The upper halves are enough to tell, and take half the registers. One reduction across the lanes
// then leaves the comparison to the integer pipes.
Expr select_reduced_test(Bridge &bridge, Primitive which, const Exprs &args) {
  using namespace Halide::Internal;
  if (which != Primitive::all_below) return {};
  const auto extreme = [&](const Expr &vector, const std::string &name,
                           Expr (*combine)(Expr, Expr)) -> Expr {
    const int lanes = vector.type().lanes();
    if (const auto *same = vector.as<Broadcast>())
      return cast<int16_t>(same->value >> (vector.type().bits() - 16));
    const Expr halves = cast(Halide::Int(16, lanes), vector >> (vector.type().bits() - 16));
    return bridge.call(Halide::Int(16), "%r = call i16 @llvm.vector.reduce." + name + "($A %a)",
                       {fold(halves, std::gcd(lanes, 2 * kLanes), combine)});
  };
  return select_range_test(1)(
      bridge, which,
      {extreme(ordered_bits(args[0]), "smax", Max::make), extreme(args[1], "smin", Min::make)});
}

// tbx looks in four registers, and leaves a lane alone where its index is beyond them.
Expr look_up(Bridge &bridge, const Expr &index) {
  const Halide::Type bytes = index.type();
  Expr found = index;
  for (int first = 0; first < 256; first += 64) {
    Exprs args{found};
    for (int i = 0; i < 64; i += 16) args.push_back(table_bytes(bridge, first + i, 16));
    args.push_back(index ^ first);
    found = bridge.call(
        bytes, "%r = call $R @llvm.aarch64.neon.tbx4($R %a, $R %b, $R %c, $R %d, $R %e, $R %f)",
        args);
  }
  return found;
}

// tbl picks bytes from two registers, which hold the first byte of every entry, then the second,
// and so on. Another tbl copies each index to all four bytes of its lane.
Expr table_entry(Bridge &bridge, const Exprs &args) {
  const auto bytes = [](const auto &byte_at) {
    std::string text;
    for (int i = 0; i < 4 * kLanes; ++i)
      text += (i == 0 ? "<16 x i8> <i8 " : ", i8 ") + std::to_string(byte_at(i) & 0xff);
    return text + ">";
  };
  const auto planes = [&](int first) {
    return bytes([&](int i) {
      return Halide::Internal::as_const_uint(args.at(1 + i % 8)).value_or(0) >> (first + i / 8) * 8;
    });
  };
  const std::string code =
      "%index = bitcast $R %a to <16 x i8>\n"
      "  %copies = call <16 x i8> @llvm.aarch64.neon.tbl1(<16 x i8> %index, " +
      bytes([](int i) { return i / 4 * 4; }) + ")\n" +
      "  %low = and <16 x i8> %copies, splat (i8 7)\n  %picks = or " +
      bytes([](int i) { return i % 4 * 8; }) + ", %low\n" +
      "  %found = call <16 x i8> @llvm.aarch64.neon.tbl2(" + planes(0) + ", " + planes(2) +
      ", <16 x i8> %picks)\n  %r = bitcast <16 x i8> %found to $R";
  return per_register(kLanes, {args[0]}, [&](const Exprs &index) {
    return bridge.call(index[0].type(), code, index);
  });
}

Expr select_neon(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which == Primitive::table_entry && args.size() == 1 + 2 * kLanes)
    return table_entry(bridge, args);
  if (which == Primitive::lookup) {
    return per_register(4 * kLanes, args,
                        [&](const Exprs &index) { return look_up(bridge, index[0]); });
  }
  if (which != Primitive::rough_quotient) return {};
  // The estimate has 8 bits, and one Newton step doubles them.
  return args[0] * per_register(bridge, kLanes,
                                "%estimate = call $R @llvm.aarch64.neon.frecpe($R %a)\n"
                                "  %step = call $R @llvm.aarch64.neon.frecps($R %a, $R %estimate)\n"
                                "  %r = fmul $R %estimate, %step",
                                {args[1]});
}

// As wide as the registers allow.
Schedule schedule(const KernelKind &kernel) {
  const bool has_beta = kernel.is_derivative && kernel.parameters > 0;
  const int halvings =
      int{kernel.is_derivative} + int{kernel.is_general || has_beta} + int{kernel.writes_bytes};
  if (kernel.element != Element::f32) return {.vector = std::max(16 >> halvings, kLanes)};
  // The table takes five of them.
  return halvings == 0 ? Schedule{.vector = 8, .unroll = 2} : Schedule{.vector = kLanes};
}

CpuTarget describe() {
  return {
      .name = "neon",
      .halide = Halide::Target("arm-64-linux"),
      .guarded_lanes = kLanes,
      .spares_registers = true,
      .method = {.f32 = kSameBitsF32},
      .schedule = schedule,
      .selectors = [](bool) -> std::vector<Selector> {
        return {select_neon,
                select_reduced_test,
                select_loaded_constants,
                select_nan_keeping_bounds,
                select_hardware_f16,
                select_fused};
      },
  };
}

const RegisterCpuTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
