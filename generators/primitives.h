// The single operations that the mathematics is written in, where Halide has no operator or where
// targets differ. Each stays an opaque call, named sluice_NAME, until a target selects its
// instructions.
#pragma once

#include <Halide.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sluice {

using Halide::Expr;

// Of an f32.
inline constexpr int kMantissaBits = 23;
inline constexpr int kExponentMask = 0x7f800000;

enum class Element : uint8_t { f32, f16, bf16, byte };

// 16-bit floats are stored as integers, because Halide's own conversions mishandle NaN.
Halide::Type storage_type(Element element);

// clang-format off
#define SLUICE_PRIMITIVES(X)                                                                       \
  X(fma)            /* a * b + c, with an exact product */                                         \
  X(mul_add)        /* a * b + c, fused only where that is the faster way */                       \
  X(quotient)       /* a / b, correctly rounded for b in [2^-90, 2^122]; within 2.5 ULP beyond */  \
                    /* In a kernel for a 16-bit type, 1 / b may be 1 ULP out. */                   \
  X(rough_quotient) /* the same to a relative 2^-14, and to 2^-17 where b is 1 */                  \
  X(shared_quotient) /* a / b to a relative 2^-20, where many a share one positive b */            \
  X(rough_exp2)     /* 2^a to 2 ULP, for a in [-125, 125]; only for kHardwareExponential */        \
  X(at_least)       /* max(a, b), keeping a NaN in a */                                            \
  X(at_most)        /* min(a, b), keeping a NaN in a */                                            \
  X(table_entry)    /* of the N constants that follow a, the one at index a mod N */               \
  X(lookup)         /* byte a of the 256 that are the kernel's parameters */                       \
  X(shared_maximum) /* the largest a among the GPU threads that share a group; on a CPU, a */      \
  X(shared_sum)     /* likewise their sum, in a fixed order; only passes add it */                 \
  X(reloaded)       /* the constant a, kept out of registers between uses; only passes add it */   \
  X(parameter)      /* likewise the kernel's parameter number a */                                  \
  /* A vector of stored elements to f32 and back. A target may reorder the lanes on the way in, */ \
  /* as long as it does so alike for every type and undoes it on the way out. */                   \
  X(widen_f32) X(widen_f16) X(widen_bf16) X(narrow_f32) X(narrow_f16) X(narrow_bf16)               \
  X(narrow_byte)    /* an integer, saturated to int8 */                                            \
  X(narrow_fp8)     /* a, saturated to E4M3; without such an instruction, its code b */            \
  /* Facts about a whole tile: a is below, or above, the integer b. An f32 a stands for the */     \
  /* bits of its magnitude, and if it is NaN it may pass. A schedule may always answer false, */   \
  /* so a fact must only switch off work that has no effect where it holds. */                     \
  X(all_below) X(all_above)

#define SLUICE_ENUMERATOR(name) name,
enum class Primitive : uint8_t { SLUICE_PRIMITIVES(SLUICE_ENUMERATOR) };
#undef SLUICE_ENUMERATOR
// clang-format on

std::string name_of(Primitive which);
Expr primitive(Primitive which, const Halide::Type &type, const std::vector<Expr> &args);
std::optional<Primitive> primitive_of(const Expr &expr);

Expr fma(const Expr &a, const Expr &b, const Expr &c);
Expr mul_add(const Expr &a, const Expr &b, const Expr &c);
Expr at_least(const Expr &value, const Expr &low);
Expr at_most(const Expr &value, const Expr &high);
Expr within(const Expr &value, const Expr &bound);  // clamped to [-bound, bound]
Expr widen(Element element, const Expr &stored);
Expr narrow(Element element, const Expr &value);

// The bits of a magnitude in a format like f32 whose smallest normal value is `smallest`, a power
// of two. A NaN comes above every number.
Expr rebiased_bits(const Expr &size, float smallest);

// Integers that order as the magnitudes do, with NaN above infinity.
Expr magnitude_bits(const Expr &stored);
// As an f32. Halide's abs() keeps the sign of a zero on some targets.
Expr magnitude(const Expr &value);

// Clears the payload of a NaN, which could carry into the sign when it is rounded to bf16.
Expr with_plain_nan(const Expr &value);

}  // namespace sluice
