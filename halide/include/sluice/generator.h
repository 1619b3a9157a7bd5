// The base of a generator for sluice_add_ops(). docs/halide.md says what one may do.
#pragma once

#include "generators/computed_logit.h"
#include "generators/elementwise.h"

namespace sluice {

// Elementwise gives it hold_elements(), hold_tuple(), read() and write(). All arithmetic is f32.
template <typename Derived>
class CustomOp : public Elementwise<Derived> {
 protected:
  // sigmoid(beta * x), as accurate as the op's type and precision need. Beta may differ for each
  // element; one that is not finite gives NaN.
  [[nodiscard]] Expr sigmoid(const Expr &x, const Expr &beta = 1) const {
    return sluice::sigmoid(computed_logit(x, beta), accuracy(), this->method);
  }

  // x * sigmoid(beta * x)
  [[nodiscard]] Expr swish(const Expr &x, const Expr &beta = 1) const {
    return sluice::swish(computed_logit(x, beta), accuracy(), this->method);
  }

  // Its derivative in x.
  [[nodiscard]] Expr swish_slope(const Expr &x, const Expr &beta = 1) const {
    return Slopes(computed_logit(x, beta), this->element, this->method).of_x();
  }

 private:
  [[nodiscard]] Element accuracy() const {
    return this->fast ? Element::bf16 : this->element.value();
  }
};

}  // namespace sluice
