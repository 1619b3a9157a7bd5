// sigmoid(beta * x) over the whole range of f32, and the functions built on it.
#pragma once

#include "generators/logit.h"

namespace sluice {

// Works from 1 / (1 + 2^u), with u = -beta * x * log2(e).
class Sigmoid {
 public:
  // `accuracy` is the type whose error bound is to be met.
  Sigmoid(const Logit &logit, Element accuracy);

  // x * sigmoid(beta * x)
  [[nodiscard]] Expr swish() const;

 protected:
  [[nodiscard]] Expr divide(const Expr &numerator, const Expr &denominator) const;
  // Makes a value that is proportional to 1 / denominator_ right over the whole range.
  [[nodiscard]] Expr finish(const Expr &value, const Expr &where_vanished) const;
  [[nodiscard]] Expr is_above(float u) const;

  Logit logit_;
  bool rough_;
  Expr mantissa_, rounded_;  // 2^u is mantissa_ * 2^(rounded_ - kRounder)
  Expr unsaturated_;         // 2^u counts for something beside 1
  Expr vanished_;            // the sigmoid counts as 0, and the denominator is meaningless
  Expr scale_;               // 2^(rounded_ - kRounder), times rescale_
  Expr rescale_;             // 1, or a power of two that keeps the denominator finite
  Expr denominator_;         // 1 + 2^u, times rescale_
};

// The derivatives of x * s, where s = sigmoid(t) and t = beta * x.
class Slopes : Sigmoid {
 public:
  Slopes(const Logit &logit, Element accuracy);

  [[nodiscard]] Expr swish() const;
  [[nodiscard]] Expr of_x() const;     // s * (1 + t * (1 - s))
  [[nodiscard]] Expr of_beta() const;  // x^2 * s * (1 - s)

 private:
  Expr x_;
  Expr reciprocal_;  // of denominator_
  Expr complement_;  // 1 - s
};

}  // namespace sluice
