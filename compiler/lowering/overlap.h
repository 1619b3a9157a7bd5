// Halide unrolls a loop into one copy after another, and LLVM keeps that order. Each copy is a long
// chain of dependent instructions, which then outgrows the CPU's scheduler.
#pragma once

#include "compiler/lowering/tile.h"

namespace sluice {

// The code of an unrolled tile, with each copy `lag` operations behind the one before it.
Halide::Internal::Stmt overlapped(const Tile &tile, int lag);

}  // namespace sluice
