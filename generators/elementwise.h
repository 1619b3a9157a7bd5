// What every generator shares: its type parameters, and reading and writing stored elements.
#pragma once

#include "generators/sigmoid.h"
#include "generators/stages.h"

namespace sluice {

using TensorInput = Halide::GeneratorInput<Halide::Buffer<void, 2>>;
using TensorOutput = Halide::GeneratorOutput<Halide::Buffer<void, 2>>;
template <typename T>
using InputOf = Halide::GeneratorInput<Halide::Buffer<T, 2>>;
template <typename T>
using OutputOf = Halide::GeneratorOutput<Halide::Buffer<T, 2>>;
using Scalar = Halide::GeneratorInput<float>;

// A kernel's operands are its buffer inputs and then its outputs, and its parameters are its scalar
// inputs, each in the order declared. The runtime passes them in that order.
template <typename Derived>
class Elementwise : public Halide::Generator<Derived>, public Stages {
 public:
  Halide::GeneratorParam<Element> element{"element",
                                          Element::f32,
                                          {{"f32", Element::f32},
                                           {"f16", Element::f16},
                                           {"bf16", Element::bf16},
                                           {"byte", Element::byte}}};

  // Gives f32 the approximation of bf16.
  Halide::GeneratorParam<bool> fast{"fast", false};

 protected:
  template <typename... Tensors>
  void hold_elements(Tensors &...tensors) {
    (tensors.set_type(storage_type(element)), ...);
  }

  // Several results are one Func with a Tuple value, so that they share their loops.
  void hold_tuple(TensorOutput &outputs, size_t count) {
    outputs.set_type(std::vector(count, storage_type(element)));
  }

  [[nodiscard]] Expr read(const TensorInput &input) const {
    return widen(element, input(col_, row_));
  }
  template <typename... Values>
  void write(TensorOutput &outputs, const Values &...values) const {
    outputs(col_, row_) = Halide::Tuple(std::vector{narrow(element, values)...});
  }

  [[nodiscard]] Logit logit(const TensorInput &x, const Expr &beta) const {
    return uniform_logit(element, x(col_, row_), beta);
  }
  [[nodiscard]] Logit logit(const TensorInput &x, const TensorInput &beta) const {
    return varying_logit(read(x), widen(Element::f32, beta(col_, row_)));
  }
  [[nodiscard]] Logit logit(const TensorInput &gate, const Gating &gating) const {
    return gating.gate(element, gate(col_, row_));
  }
  [[nodiscard]] Expr is_moderate(const TensorInput &x, const Expr &scalar = 0.0F) const {
    return all_moderate(element, x(col_, row_), scalar);
  }

  // A row's routing weight, which a schedule reads once for the row.
  [[nodiscard]] Expr weight_from(const InputOf<float> &weights) const {
    Halide::Func weight("weight");
    weight(row_) = with_plain_nan(weights(0, row_));
    return weight(row_);
  }

  // swish * weight * up, in that order, so that the gate's range rules out an early overflow.
  [[nodiscard]] Expr weighted(const TensorInput &gate, const Expr &swish, const Expr &up,
                              const InputOf<float> &weights) const {
    const Expr weight = weight_from(weights);
    return product(up, swish, weight, is_moderate(gate, weight));
  }

  [[nodiscard]] Expr swish(const TensorInput &x, const auto &scaling) const {
    return sluice::swish(logit(x, scaling), fast ? Element::bf16 : element.value(), method);
  }
  [[nodiscard]] Slopes slopes(const TensorInput &x, const auto &scaling) const {
    return {logit(x, scaling), element, method};
  }
};

}  // namespace sluice
