// What every generator shares: its type parameters, and reading and writing stored elements.
#pragma once

#include "generators/sigmoid.h"

namespace sluice {

// A kernel's operands are its buffer inputs and then its outputs, and its parameters are its scalar
// inputs, each in the order declared. The runtime passes them in that order.
template <typename Derived>
class Elementwise : public Halide::Generator<Derived> {
 public:
  using TensorInput = Halide::GeneratorInput<Halide::Buffer<void, 2>>;
  using TensorOutput = Halide::GeneratorOutput<Halide::Buffer<void, 2>>;
  using Scalar = Halide::GeneratorInput<float>;

  Halide::GeneratorParam<Element> element{
      "element",
      Element::f32,
      {{"f32", Element::f32}, {"f16", Element::f16}, {"bf16", Element::bf16}}};

 protected:
  template <typename... Tensors>
  void hold_elements(Tensors &...tensors) {
    (tensors.set_type(storage_type(element)), ...);
  }

  [[nodiscard]] Expr read(const TensorInput &input) const {
    return widen(element, input(col_, row_));
  }
  void write(TensorOutput &output, const Expr &value) const {
    output(col_, row_) = narrow(element, value);
  }

  [[nodiscard]] Sigmoid sigmoid(const TensorInput &x, const Expr &beta) const {
    return {element, read(x), beta, range_of(element, x(col_, row_), beta)};
  }
  [[nodiscard]] Sigmoid sigmoid(const TensorInput &gate, const Gating &gating) const {
    return {element, gating.gate(read(gate)), gating.beta,
            gating.range_of(element, gate(col_, row_))};
  }

  Halide::Var col_{"col"}, row_{"row"};
};

}  // namespace sluice
