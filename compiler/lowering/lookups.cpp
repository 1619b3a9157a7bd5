#include "compiler/lowering/lookups.h"

namespace sluice {

using namespace Halide;
using namespace Halide::Internal;

Expr table_bytes(Bridge &bridge, int first, int count) {
  return bridge.call(UInt(8, count),
                     "%at = getelementptr i8, ptr %a, i32 %b\n"
                     "  %r = load $R, ptr %at, align 1, !invariant.load !{}",
                     {Variable::make(Handle(), "parameters"), first});
}

Selector select_shuffled_lookup(int lanes, const std::string &intrinsic) {
  return [=](Bridge &bridge, Primitive which, const Exprs &args) -> Expr {
    if (which != Primitive::lookup) return {};
    // An index reaches each 16 bytes of its half of the table up to its own, so they are stored as
    // differences, which sum to the entry.
    const auto half = [&](const Expr &index, int first) {
      Expr sum = make_zero(index.type());
      Expr lowered = index & 0x7f;
      for (int offset = 0; offset < 128; offset += 16) {
        Expr part = table_bytes(bridge, first + offset, 16);
        if (offset > 0) part = part ^ table_bytes(bridge, first + offset - 16, 16);
        sum = sum ^ bridge.call(index.type(), "%r = call $R @" + intrinsic + "($R %a, $R %b)",
                                {Shuffle::make_concat(Exprs(lanes / 16, part)), lowered});
        // Saturating, or LLVM would give each step a constant of its own to load.
        lowered = bridge.call(index.type(), "%r = call $R @llvm.ssub.sat($R %a, $R splat (i8 16))",
                              {lowered});
      }
      return sum;
    };
    return per_register(lanes, args, [&](const Exprs &index) {
      return select(reinterpret(Int(8, lanes), index[0]) < 0, half(index[0], 128),
                    half(index[0], 0));
    });
  };
}

}  // namespace sluice
