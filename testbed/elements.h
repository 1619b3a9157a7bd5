// The element types, from their definitions and independently of the kernels' conversions.
#pragma once

#include <sluice/sluice.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace sluice::testing {

struct ElementType {
  sluice_dtype dtype;
  const char *name;
  int size;           // bytes
  int mantissa_bits;  // stored ones
  int max_exponent;

  [[nodiscard]] double decode(uint32_t bits) const;
  [[nodiscard]] uint32_t encode(double value) const;  // to nearest, ties to even
  [[nodiscard]] double round(double value) const { return decode(encode(value)); }
  [[nodiscard]] double ulp(double magnitude) const;

  [[nodiscard]] uint32_t load(const std::byte *data, int64_t index) const;
  void store(std::byte *data, int64_t index, uint32_t bits) const;
};

inline constexpr ElementType kF32{SLUICE_F32, "f32", 4, 23, 127};
inline constexpr ElementType kF16{SLUICE_F16, "f16", 2, 10, 15};
inline constexpr ElementType kBF16{SLUICE_BF16, "bf16", 2, 7, 127};
inline constexpr std::array kElementTypes{kF32, kF16, kBF16};

// Only their storage is described here; codes.h gives their values.
inline constexpr ElementType kI8{SLUICE_I8, "i8", 1};
inline constexpr ElementType kU8{SLUICE_U8, "u8", 1};
inline constexpr ElementType kFp8{SLUICE_FP8_E4M3, "fp8", 1};
inline constexpr ElementType kFp4{SLUICE_FP4_E2M1X2, "fp4", 1};
inline constexpr ElementType kE8m0{SLUICE_E8M0, "e8m0", 1};
inline constexpr ElementType kI32{SLUICE_I32, "i32", 4};

const ElementType &element_type(const std::string &name);

}  // namespace sluice::testing
