#include "compiler/lowering/x86_instructions.h"

namespace sluice {
namespace {

using namespace Halide;
using Internal::make_const;
using Internal::Shuffle;

constexpr int kWideLanes = 16;

Expr slice(const Expr &vector, int begin, int count) {
  return Shuffle::make_slice(vector, begin, 1, count);
}

// These return their second operand if either is NaN.
Expr bound(Bridge &bridge, int lanes, const std::string &name, const Exprs &args) {
  const std::string call = lanes == kWideLanes ? "avx512." + name + ".ps.512($R %b, $R %a, i32 4)"
                                               : "avx." + name + ".ps.256($R %b, $R %a)";
  return per_register(bridge, lanes, "%r = call $R @llvm.x86." + call, args);
}

// A permute ignores the index's higher bits. The table may fill two registers of AVX-512.
Expr table_entry(Bridge &bridge, int lanes, const Exprs &args) {
  const std::string table = "$R " + table_constants(args, 0, lanes);
  std::string call = (lanes == kWideLanes ? "avx512.permvar.si.512(" : "avx2.permd(") + table;
  call += ", $R %a)";
  if (std::ssize(args) - 1 > lanes) {
    call = "avx512.vpermi2var.d.512(" + table + ", $R %a, $R " +
           table_constants(args, lanes, lanes) + ")";
  }
  return per_register(lanes, {args[0]}, [&](const Exprs &index) {
    return bridge.call(index[0].type(), "%r = call $R @llvm.x86." + call, index);
  });
}

// Packs four registers into one. That works within each 16 bytes, so a shuffle restores the order.
Expr packed_bytes(Bridge &bridge, int lanes, const Expr &integers) {
  const auto pack = [&](const std::string &name, const Expr &a, const Expr &b) {
    const std::string intrinsic = lanes == kWideLanes ? "avx512." + name + ".512" : "avx2." + name;
    return bridge.call(UInt(a.type().bits() / 2, 2 * a.type().lanes()),
                       "%r = call $R @llvm.x86." + intrinsic + "($A %a, $A %b)", {a, b});
  };
  return per_register(4 * lanes, {integers}, [&](const Exprs &four) {
    const auto words = [&](int first) {
      return pack("packssdw", slice(four[0], first, lanes), slice(four[0], first + lanes, lanes));
    };
    std::vector<int> order(static_cast<size_t>(4) * lanes);
    for (int i = 0; i < 4 * lanes; ++i) order[i] = i % lanes / 4 * 16 + i / lanes * 4 + i % 4;
    return Shuffle::make({pack("packsswb", words(0), words(2 * lanes))}, order);
  });
}

// One shuffle with zeros, where extending and shifting would be two. As assembly, because LLVM
// would turn it into those.
Expr widened_in_order(Bridge &bridge, int lanes, const Exprs &args) {
  if (lanes != kWideLanes) return {};
  return per_register(lanes, args, [&](const Exprs &stored) {
    const Expr places = cast(UInt(16, 2 * lanes), Internal::Ramp::make(0, 1, 2 * lanes) / 2);
    return bridge.call(
        Float(32, lanes),
        "%wide = call <32 x i16> @llvm.vector.insert(<32 x i16> poison, $A %a, i64 0)\n"
        R"(  %r = call $R asm "vpermw $1, $2, $0 {$3} {z}", "=v,v,v,^Yk"(<32 x i16> %wide, <32 x i16> %b, i32 -1431655766))",
        {stored[0], places});
  });
}

Expr widen_pairs(const Exprs &args) {
  const Expr pairs = reinterpret(UInt(32, args[0].type().lanes() / 2), args[0]);
  const Expr high_half = make_const(pairs.type(), 0xffff0000U);
  return reinterpret(Float(32, args[0].type().lanes()),
                     Shuffle::make_concat({pairs << 16, pairs & high_half}));
}

// AVX-512 picks the high halves with one permute, and AVX2 with a shift and a blend.
Expr narrow_pairs(const Exprs &args) {
  const int count = args[0].type().lanes();
  const int shift = count == 2 * kWideLanes ? 0 : 16;
  const Expr rounded = round_to_bf16(args[0]);
  const Expr even = reinterpret(UInt(16, count), slice(rounded, 0, count / 2) >> shift);
  const Expr odd = reinterpret(UInt(16, count), slice(rounded, count / 2, count / 2));
  std::vector<int> picks(count);
  for (int i = 0; i < count; ++i) picks[i] = i % 2 == 0 ? i + (shift == 0 ? 1 : 0) : count + i;
  return Shuffle::make({even, odd}, picks);
}

Expr split_pairs(const Exprs &args) {
  const int half = args[0].type().lanes() / 2;
  return Shuffle::make_concat(
      {Shuffle::make_slice(args[0], 0, 2, half), Shuffle::make_slice(args[0], 1, 2, half)});
}

Expr rejoin_pairs(const Exprs &args) {
  const int half = args[0].type().lanes() / 2;
  return Shuffle::make_interleave({slice(args[0], 0, half), slice(args[0], half, half)});
}

}  // namespace

Selector select_x86(int lanes) {
  return [lanes](Bridge &bridge, Primitive which, const Exprs &args) -> Expr {
    if (args[0].type().is_scalar()) return {};
    switch (which) {
      case Primitive::at_least: return bound(bridge, lanes, "max", args);
      case Primitive::at_most: return bound(bridge, lanes, "min", args);
      case Primitive::table_entry: return table_entry(bridge, lanes, args);
      case Primitive::widen_bf16: return widened_in_order(bridge, lanes, args);
      case Primitive::narrow_byte: return packed_bytes(bridge, lanes, args[0]);
      default: return {};
    }
  };
}

Selector select_paired_bf16(bool is_wanted, int lanes) {
  return [is_wanted, lanes](Bridge &, Primitive which, const Exprs &args) -> Expr {
    const int pair = 2 * lanes;
    if (!is_wanted || args[0].type().lanes() % pair != 0) return {};
    switch (which) {
      case Primitive::widen_bf16: return per_register(pair, args, widen_pairs);
      case Primitive::narrow_bf16: return per_register(pair, args, narrow_pairs);
      case Primitive::widen_f32: return per_register(pair, args, split_pairs);
      case Primitive::narrow_f32: return per_register(pair, args, rejoin_pairs);
      default: return {};
    }
  };
}

}  // namespace sluice
