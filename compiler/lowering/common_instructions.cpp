// The selectors that several targets share.
#include <numeric>
#include <span>

#include "compiler/lowering/instructions.h"

namespace sluice {
namespace {

using namespace Halide;
using Internal::make_const;
using Internal::Shuffle;

Type like(const Type &type, const Expr &vector) { return type.with_lanes(vector.type().lanes()); }
Expr as(const Type &type, const Expr &vector) { return reinterpret(like(type, vector), vector); }
Expr to(const Type &type, const Expr &vector) { return cast(like(type, vector), vector); }

constexpr int kExponentOne = 1 << 23;
constexpr int kF16Rebias = (127 - 15) * kExponentOne;
constexpr int kF16SmallestNormal = kF16Rebias + kExponentOne;

Expr widen_f16(const Expr &stored) {
  const Expr bits = to(Int(32), stored);
  const Expr magnitude = (bits & 0x7fff) << 13;
  const Expr subnormal = as(Float(32), magnitude + kF16SmallestNormal) - 0x1p-14F;
  const Expr widened =
      select(magnitude < kExponentOne, as(Int(32), subnormal), magnitude < 31 * kExponentOne,
             magnitude + kF16Rebias, magnitude + 2 * kF16Rebias);
  return as(Float(32), as(UInt(32), widened) | to(UInt(32), stored & 0x8000) << 16);
}

Expr narrow_f16(const Expr &value) {
  constexpr int kOverflows = 0x477ff000;  // 65520
  constexpr int kInfinity = 0x7f800000;
  const Expr magnitude = as(Int(32), value) & 0x7fffffff;
  // Next to 0.5, an f32's last bit is worth the smallest f16, so the addition does the rounding.
  const Expr subnormal = as(Int(32), as(Float(32), magnitude) + 0.5F) - 126 * kExponentOne;
  const Expr normal = (magnitude + (0xfff - kF16Rebias) + ((magnitude >> 13) & 1)) >> 13;
  const Expr special = select(magnitude > kInfinity, make_const(magnitude.type(), 0x7e00),
                              make_const(magnitude.type(), 0x7c00));
  const Expr narrowed =
      select(magnitude < kF16SmallestNormal, subnormal, magnitude < kOverflows, normal, special);
  return to(UInt(16), narrowed | ((as(Int(32), value) >> 16) & 0x8000));
}

// By a tree of selects on the index's bits.
Expr selected_entry(const Expr &index, std::span<const Expr> entries) {
  if (entries.size() == 1) return entries[0];
  const size_t half = entries.size() / 2;
  return select((index & static_cast<int>(half)) == 0, selected_entry(index, entries.first(half)),
                selected_entry(index, entries.last(half)));
}

}  // namespace

// Ties go away from zero: the value is already an approximation, so ties-to-even would buy nothing
// for three more operations. A NaN cannot carry, as its low half is zero: it came from a bf16.
Expr round_to_bf16(const Expr &value) { return as(UInt(32), value) + 0x8000; }

Expr select_portable(Bridge & /*bridge*/, Primitive which, const Exprs &args) {
  const Expr &a = args[0];
  switch (which) {
    case Primitive::fma:
      return to(Float(32), to(Float(64), a) * to(Float(64), args[1]) + to(Float(64), args[2]));
    case Primitive::mul_add: return a * args[1] + args[2];
    case Primitive::quotient:
    case Primitive::shared_quotient:
    case Primitive::rough_quotient: return a / args[1];
    case Primitive::at_least: return select(a < args[1], args[1], a);
    case Primitive::at_most: return select(args[1] < a, args[1], a);
    case Primitive::shared_maximum:
    case Primitive::reloaded:
    case Primitive::widen_f32:
    case Primitive::narrow_f32: return a;
    case Primitive::widen_f16: return widen_f16(a);
    case Primitive::narrow_f16: return narrow_f16(a);
    case Primitive::widen_bf16: return as(Float(32), to(UInt(32), a) << 16);
    case Primitive::narrow_bf16: return to(UInt(16), round_to_bf16(a) >> 16);
    case Primitive::narrow_byte: return to(UInt(8), clamp(a, INT8_MIN, INT8_MAX));
    case Primitive::narrow_fp8: return args[1];
    case Primitive::table_entry: return selected_entry(a, std::span(args).subspan(1));
    case Primitive::lookup:
      return Internal::Load::make(a.type(), "parameters", to(Int(32), a), {}, {},
                                  Internal::const_true(a.type().lanes()), {});
    default: return {};
  }
}

Expr select_fused(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which != Primitive::fma && which != Primitive::mul_add) return {};
  return bridge.call(args[0].type(), "%r = call $R @llvm.fma($R %a, $R %b, $R %c)", args);
}

Expr select_nan_keeping_bounds(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which != Primitive::at_least && which != Primitive::at_most) return {};
  const std::string name = which == Primitive::at_least ? "maximum" : "minimum";
  return bridge.call(args[0].type(), "%r = call $R @llvm." + name + "($R %a, $R %b)", args);
}

Expr select_hardware_f16(Bridge &bridge, Primitive which, const Exprs &args) {
  // Padded, because LLVM has no one-lane vector to match a scalar.
  const int lanes = std::max(args[0].type().lanes(), 4);
  const auto convert = [&](const Type &result, const std::string &code) {
    return per_register(lanes, args, [&](const Exprs &padded) {
      return bridge.call(result.with_lanes(lanes), code, padded);
    });
  };
  switch (which) {
    case Primitive::widen_f16:
      return convert(Float(32),
                     "%h = bitcast $A %a to <$N x half>\n  %r = fpext <$N x half> %h to $R");
    case Primitive::narrow_f16:
      return convert(UInt(16),
                     "%h = fptrunc $A %a to <$N x half>\n  %r = bitcast <$N x half> %h to $R");
    default: return {};
  }
}

Selector select_shared_reciprocal(const Selector &rough) {
  return [rough](Bridge &bridge, Primitive which, const Exprs &args) -> Expr {
    if (which != Primitive::shared_quotient) return {};
    const auto *uniform = args[1].as<Internal::Broadcast>();
    const Expr divisor = uniform == nullptr ? args[1] : uniform->value;
    // Both sides are scaled alike, so that the reciprocal is neither infinite nor subnormal.
    const Expr factor = select(divisor < 0x1p-60F, 0x1p64F, 0x1p60F < divisor, 0x1p-64F, 1.0F);
    const Expr one = make_const(divisor.type(), 1);
    return args[0] * factor * rough(bridge, Primitive::rough_quotient, {one, divisor * factor});
  };
}

Expr ordered_bits(const Expr &operand) {
  return operand.type().is_float() ? magnitude_bits(operand) : operand;
}

std::string table_constants(const Exprs &args, int first, int lanes) {
  std::string text;
  for (int i = first; i < first + lanes; ++i) {
    const uint64_t entry = Internal::as_const_uint(args[1 + i % (args.size() - 1)]).value_or(0);
    text += (i == first ? "<i32 " : ", i32 ") + std::to_string(entry);
  }
  return text + ">";
}

Expr fold(const Expr &vector, int lanes, Expr (*combine)(Expr, Expr)) {
  Expr folded = Shuffle::make_slice(vector, 0, 1, lanes);
  for (int begin = lanes; begin < vector.type().lanes(); begin += lanes) {
    folded = combine(folded, Shuffle::make_slice(vector, begin, 1, lanes));
  }
  return folded;
}

Selector select_range_test(int register_bytes) {
  return [register_bytes](Bridge &bridge, Primitive which, const Exprs &args) -> Expr {
    if (which != Primitive::all_below) return {};
    const int lanes =
        std::gcd(args[0].type().lanes(), std::max(1, register_bytes / args[0].type().bytes()));
    const std::string each = lanes == 1 ? "i1" : "<$N x i1>";
    const std::string not_below = args[0].type().is_uint() ? "uge" : "sge";
    return bridge.call(Int(32),
                       "%each = icmp " + not_below +
                           " $A %a, %b\n"
                           "  %mask = bitcast " +
                           each +
                           " %each to i$N\n"
                           "  %any = icmp ne i$N %mask, 0\n"
                           "  %rare = call i1 @llvm.expect(i1 %any, i1 false)\n"
                           "  %r = zext i1 %rare to i32",
                       {fold(ordered_bits(args[0]), lanes, Internal::Max::make),
                        fold(args[1], lanes, Internal::Min::make)}) == 0;
  };
}

}  // namespace sluice
