// Gives a lowered pipeline the arguments of runtime/kernel.h, in place of halide_buffer_t.
#pragma once

#include <Halide.h>

#include <functional>
#include <string>

namespace sluice {

// Where a kernel finds its arguments. It also uses the variables `cols` and `rows`.
struct ArgumentSource {
  std::function<Halide::Expr(size_t operand, int element_size)>
      address;  // undefined if buffers keep their names
  std::function<Halide::Expr(size_t operand, bool of_cols)> stride;
  std::function<Halide::Expr(size_t index)> parameter;
};

// Fields of the array that a KernelFunction's `operands` points to.
Halide::Expr operand_field(size_t operand, size_t offset);

// The arrays of a KernelFunction.
ArgumentSource kernel_function_arguments();

Halide::Internal::Stmt bind_arguments(const Halide::Internal::LoweredFunc &lowered,
                                      const ArgumentSource &source);

// A KernelFunction with this body.
Halide::Internal::LoweredFunc kernel_function(const std::string &name,
                                              const Halide::Internal::Stmt &body);

}  // namespace sluice
