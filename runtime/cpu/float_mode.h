// The thread's floating-point controls: rounding, flushing to zero and trapping. They are read from
// the register, since <cfenv> would need libm and has no name for flushing.
#pragma once

#include <cstdint>

namespace sluice {

#ifdef __SSE__
inline constexpr uint32_t kRaisedFlags = 0x3f;  // which share MXCSR with the controls
inline uint64_t float_mode() { return __builtin_ia32_stmxcsr() & ~kRaisedFlags; }
inline void set_float_mode(uint64_t mode) {
  __builtin_ia32_ldmxcsr(static_cast<uint32_t>(mode) | (__builtin_ia32_stmxcsr() & kRaisedFlags));
}
#elif defined(__aarch64__)
inline uint64_t float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
// On other architectures, each thread keeps its own mode.
inline uint64_t float_mode() { return 0; }
inline void set_float_mode(uint64_t /*mode*/) {}
#endif

}  // namespace sluice
