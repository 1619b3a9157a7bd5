// The single operations that the mathematics is written in, where Halide has no operator or where
// targets differ. Each stays an opaque call until a schedule selects its instructions.
#pragma once

#include <Halide.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace sluice {

using Halide::Expr;

enum class Element : uint8_t { f32, f16, bf16, byte };

// 16-bit floats are stored as integers, because Halide's own conversions mishandle NaN.
Halide::Type storage_type(Element element);

enum class Primitive : uint8_t {
  fma,             // a * b + c, with an exact product
  mul_add,         // a * b + c, fused only where that is the faster way
  quotient,        // a / b, correctly rounded for b in [2^-90, 2^122], and within 2.5 ULP beyond
  rough_quotient,  // the same to a relative 2^-14, and to 2^-17 where b is 1
  at_least,        // max(a, b), keeping a NaN in a
  at_most,         // min(a, b), keeping a NaN in a
  // A vector of stored elements to f32 and back. A target may reorder the lanes on the way in, as
  // long as it does so alike for every type and undoes it on the way out.
  widen_f32,
  widen_f16,
  widen_bf16,
  narrow_f32,
  narrow_f16,
  narrow_bf16,
  // True only if a < b, as signed integers, for a whole tile. A schedule may always answer false,
  // so it must only switch off work that has no effect where a < b.
  all_below,
  narrow_byte,  // the low byte of each integer, with the lanes put back as by the other narrowings
  lookup,       // byte a of the 256 that are the kernel's parameters
  row_maximum,  // the largest of the non-negative integers a in this row
  midway,       // a itself, where a schedule may break a long chain of operations in two
  // Only schedules insert the rest.
  reloaded,       // the constant a, kept out of registers between uses
  block_maximum,  // of a, over this row of a GPU's block; every thread of the block must reach it
};

Expr primitive(Primitive which, const Halide::Type &type, const std::vector<Expr> &args);
std::optional<Primitive> primitive_of(const Halide::Internal::Call *call);

Expr fma(const Expr &a, const Expr &b, const Expr &c);
Expr mul_add(const Expr &a, const Expr &b, const Expr &c);
Expr at_least(const Expr &value, const Expr &low);
Expr at_most(const Expr &value, const Expr &high);
Expr within(const Expr &value, const Expr &bound);  // clamped to [-bound, bound]
Expr midway(const Expr &value);
Expr widen(Element element, const Expr &stored);
Expr narrow(Element element, const Expr &value);

}  // namespace sluice
