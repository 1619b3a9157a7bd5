// Byte lookups in registers.
#pragma once

#include "compiler/lowering/instructions.h"

namespace sluice {

// `count` bytes of the table, which no store changes.
Expr table_bytes(Bridge &bridge, int first, int count);

// For x86's `intrinsic`, which looks in 16 bytes for each of `lanes` and gives 0 for a negative
// index.
Selector select_shuffled_lookup(int lanes, const std::string &intrinsic);

}  // namespace sluice
