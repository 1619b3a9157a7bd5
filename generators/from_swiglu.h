// What the ops share that start from a SwiGLU with a gating and a weight for each row.
#pragma once

#include "generators/elementwise.h"

namespace sluice {

// `IsPlain` ignores the gating. A CPU saves a sixth of its work that way.
template <typename Derived, bool IsPlain = false>
class FromSwiglu : public Elementwise<Derived> {
 public:
  TensorInput gate{"gate"}, up{"up"};
  InputOf<float> weights{"weights"};
  Scalar beta{"beta"}, gate_max{"gate_max"}, up_limit{"up_limit"}, up_offset{"up_offset"};

 protected:
  [[nodiscard]] Gating gating() const { return {beta, gate_max, up_limit, up_offset}; }

  [[nodiscard]] Logit gate_logit() const {
    return IsPlain ? this->logit(gate, 1.0F) : this->logit(gate, gating());
  }

  // In f32, within the error bound of `accuracy`.
  [[nodiscard]] Expr swiglu(Element accuracy) const {
    return this->weighted(gate, sluice::swish(gate_logit(), accuracy, this->method),
                          IsPlain ? this->read(up) : gating().up(this->read(up)), weights);
  }

  // What is quantised. From either 16-bit type it has the relative error of f16's method, which is
  // under 1e-4.
  [[nodiscard]] bool is_exact() const { return this->element == Element::f32; }
  [[nodiscard]] Expr unrounded() const { return swiglu(is_exact() ? Element::f32 : Element::f16); }
};

}  // namespace sluice
