// The one exponential: a table of powers of two, and a polynomial between its entries.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "generators/primitives.h"

namespace sluice {

// A larger table needs a shorter polynomial. The defaults of a Method need no table at all.
struct ExponentialShape {
  int table_size, degree;
};

// The shape of every target that promises the same f32 bits: eight entries fit a permute of each.
inline constexpr ExponentialShape kSameBitsF32{8, 3};

// No table and no polynomial, but the target's rough_exp2. Rounding its argument leaves a relative
// error of up to 2e-5, which suits the 16-bit types.
inline constexpr ExponentialShape kHardwareExponential{0, 0};

// Names some values, so that a schedule can compute them in a loop of their own.
using Stager = std::function<Halide::Tuple(const std::string &name, const Halide::Tuple &values)>;

// The choices that the mathematics leaves to its user.
struct Method {
  // For the error bound of each type. fit_coefficients.py lists the shapes that there are.
  ExponentialShape f32{1, 6}, f16{1, 4}, bf16{1, 3};
  Stager stager = [](const std::string &, const Halide::Tuple &values) { return values; };
  // For someone else's pipeline, which has no passes of ours: there every value pays for the range
  // guards, and even an fma may round its product. It serves f32 with the default shape, within the
  // same bounds.
  bool is_embedded = false;

  [[nodiscard]] ExponentialShape shape_for(Element accuracy) const;
  [[nodiscard]] Expr stage(const std::string &name, const Expr &value) const {
    return stager(name, Halide::Tuple(value))[0];
  }
};

// With N entries, and |p - centre| <= 1 / 2N:  2^(j / N - p) = table[j] * polynomial(p).
struct ExponentialFit {
  float centre;
  bool omits_one;  // from the polynomial, so that it can be added last, as f32 needs
  std::vector<float> table, coefficients;  // the constant term first
};

// e^(-beta * x) / 2^shift, which must be between 2^-124 and 2^124. `shift` is a whole number.
// With N = 8 and degree 3 the relative error is 3.1e-8, before the result's own rounding.
class Exponential {
 public:
  Exponential(const Expr &x, const Expr &beta, const Expr &shift, Element accuracy,
              const Method &method);

  [[nodiscard]] Expr value() const;
  // Rounds once where the value is large, and so beats value() + addend there.
  [[nodiscard]] Expr plus(float addend) const;

 private:
  bool omits_one_ = false;
  Expr power_;       // a table entry, times a power of two
  Expr polynomial_;  // for what is left of the exponent
};

}  // namespace sluice
