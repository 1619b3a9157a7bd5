// Gives a lowered pipeline the signature of runtime/kernel.h, in place of halide_buffer_t.
#pragma once

#include <Halide.h>

#include <string>

namespace sluice {

Halide::Internal::LoweredFunc entry_point(const Halide::Internal::LoweredFunc &lowered);

}  // namespace sluice
