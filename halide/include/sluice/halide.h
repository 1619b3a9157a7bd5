// Sluice's mathematics for your own Halide pipeline. Link sluice::halide; docs/halide.md has the
// bounds, and what holds on each of Halide's back ends.
//
// Each result is an f32 Expr, to be scheduled like any other. Its arithmetic is strict whatever the
// pipeline's is, and that of its arguments is left as it was. An argument is an f32, or an f16, a
// bf16 or an integer constant, which is widened. Any other throws Halide::CompileError.
#pragma once

#include <Halide.h>

namespace sluice::halide {

// 1 / (1 + exp(-x))
Halide::Expr sigmoid(const Halide::Expr &x);

// x * sigmoid(x)
Halide::Expr silu(const Halide::Expr &x);
// dx
Halide::Expr silu_backward(const Halide::Expr &x, const Halide::Expr &dy);

// x * sigmoid(beta * x). A beta that is not finite gives NaN.
Halide::Expr swish(const Halide::Expr &x, const Halide::Expr &beta);
// dx
Halide::Expr swish_backward(const Halide::Expr &x, const Halide::Expr &beta,
                            const Halide::Expr &dy);

// silu(gate) * up
Halide::Expr swiglu(const Halide::Expr &gate, const Halide::Expr &up);
// dgate and dup
Halide::Tuple swiglu_backward(const Halide::Expr &gate, const Halide::Expr &up,
                              const Halide::Expr &dy);

}  // namespace sluice::halide
