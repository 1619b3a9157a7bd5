// MXCSR or FPCR, which vector instructions obey. On x86, fegetround() reads only the x87's word.
#pragma once

#include <cfenv>
#include <cstdint>

namespace sluice::testing {

#ifdef __x86_64__
inline constexpr uint64_t kRoundUpward = 0x4000, kFlushToZero = 0x8040;
#else
inline constexpr uint64_t kRoundUpward = 1 << 22, kFlushToZero = 1 << 24;
#endif

inline uint64_t read_float_mode() {
  femode_t mode;
  fegetmode(&mode);
#ifdef __x86_64__
  return mode.__mxcsr & ~0x3fU;  // without the flags that arithmetic raises
#else
  return mode;
#endif
}

inline void write_float_mode(uint64_t bits) {
  femode_t mode;
  fegetmode(&mode);
#ifdef __x86_64__
  mode.__mxcsr = bits;
#else
  mode = bits;
#endif
  fesetmode(&mode);
}

// Sets some bits of the mode while it lives.
class ChangedFloatMode {
 public:
  explicit ChangedFloatMode(uint64_t bits) { write_float_mode(before_ | bits); }
  ChangedFloatMode(const ChangedFloatMode &) = delete;
  ChangedFloatMode &operator=(const ChangedFloatMode &) = delete;
  ~ChangedFloatMode() { write_float_mode(before_); }

 private:
  uint64_t before_ = read_float_mode();
};

}  // namespace sluice::testing
