// Chooses which kernels run a call, and which of its operands must be copied to suit them.
#pragma once

#include "runtime/cpu/op.h"

namespace sluice {

struct Plan {
  Layout layout;
  unsigned staged;  // a bit for each operand that goes through a dense copy
  bool joins_rows;  // the kernels see the rows end to end, as one
  bool transposes;  // a staged operand's columns lie closer together than its rows

  [[nodiscard]] bool stages(int operand) const { return (staged >> operand & 1) != 0; }
};

Plan plan_for(const CpuOp &op, const Call &call);

// Whether each element of operand `second` directly follows that of `first`, in rows of pairs.
inline bool are_paired(const Call &call, int first, int second) {
  const Operand &a = call.operands[first];
  const Operand &b = call.operands[second];
  return a.col_stride == 2 && b.col_stride == 2 && b.address == a.address + call.sizes[first] &&
         call.sizes[first] == call.sizes[second] && b.row_stride == a.row_stride &&
         b.batch_stride == a.batch_stride;
}

}  // namespace sluice
