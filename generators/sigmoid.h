// sigmoid(beta * x) over the whole range of f32, and the functions built on it.
#pragma once

#include "generators/exponential.h"
#include "generators/logit.h"

namespace sluice {

// Where t = beta * x lies, and the exponential e = exp(-t) as far as f32 can hold it.
struct Regime {
  Regime(const Logit &logit, const Method &method);

  // e and 1 + e. An extreme tile needs no exponential.
  [[nodiscard]] Expr value(const Exponential &e) const;
  [[nodiscard]] Expr plus_one(const Exponential &e) const;
  // Makes a value that is proportional to 1 / (1 + e) right where e was lowered.
  [[nodiscard]] Expr restored(const Expr &value) const;
  // The same for a derivative, whose limits have no numerator to carry a sign or a NaN.
  [[nodiscard]] Expr derivative(const Expr &value) const;
  // Brings back a NaN that the exponential was never given.
  [[nodiscard]] Expr unless_nan(const Expr &value) const;

  bool is_embedded;
  Expr extreme;    // the whole tile is at its limits, or is NaN
  Expr lowered;    // e would overflow, so it is lowered, and still dwarfs the 1 added to it
  Expr raised;     // e would underflow, so it is raised, and is still nothing beside 1
  Expr vanished;   // the sigmoid counts as 0
  Expr shift;      // the binades by which it is lowered
  Expr x;          // 0 where the sigmoid counts as 0 or 1, so that nothing computes on garbage
  Expr numerator;  // x itself, or a zero of its sign where the sigmoid has vanished
};

// sigmoid(beta * x), as 1 / (1 + e). It has the error of swish().
Expr sigmoid(const Logit &logit, Element accuracy, const Method &method);

// x * sigmoid(beta * x), as x / (1 + e). `accuracy` is the type whose error bound is to be met.
// In f32 the denominator is within 1.6 * 2^-24, so the result is within 2.1 ULP.
Expr swish(const Logit &logit, Element accuracy, const Method &method);

// The derivatives of x * s, where s = sigmoid(t) and t = beta * x.
class Slopes {
 public:
  Slopes(const Logit &logit, Element accuracy, const Method &method);

  [[nodiscard]] Expr swish() const;
  [[nodiscard]] Expr of_x() const;  // s * (1 + t * (1 - s))
  // x^2 * s * (1 - s) as two factors, since their product can overflow where dbeta does not.
  [[nodiscard]] std::pair<Expr, Expr> of_beta() const;

 private:
  Regime regime_;
  Expr beta_;
  bool is_rough_;
  // The short form of f32 is within its bound for every input at beta 1, but only just. Any other
  // beta rounds t too, a gating rounds its offset, and embedded code may not fuse. So they take a
  // longer one.
  bool is_careful_;
  Expr power_;       // e
  Expr reciprocal_;  // s
  Expr complement_;  // 1 - s
};

// The second derivative of x * s, over beta: s * (1 - s) * (2 + t * (1 - 2 s)).
Expr curvature(Logit logit, Element accuracy, const Method &method);

// a * b * c with two roundings, even where b * c alone would overflow. `are_moderate` is a fact
// about the tile that rules that out.
Expr product(const Expr &a, const Expr &b, const Expr &c, const Expr &are_moderate);

}  // namespace sluice
