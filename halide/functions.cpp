#include <sluice/halide.h>

#include "generators/sigmoid.h"
#include "halide/embedding.h"

namespace sluice::halide {
namespace {

using Halide::Internal::const_false;

constexpr Element kF32 = Element::f32;

Method embedded() { return {.is_embedded = true}; }

Logit plain_logit(const Expr &x) { return uniform_logit(kF32, x, 1.0F); }

}  // namespace

Expr sigmoid(const Expr &x) {
  Embedding call("sigmoid");
  return call.result(sluice::sigmoid(plain_logit(call.argument("x", x)), kF32, embedded()));
}

Expr silu(const Expr &x) {
  Embedding call("silu");
  return call.result(sluice::swish(plain_logit(call.argument("x", x)), kF32, embedded()));
}

Expr silu_backward(const Expr &x, const Expr &dy) {
  Embedding call("silu_backward");
  const Slopes slopes(plain_logit(call.argument("x", x)), kF32, embedded());
  return call.result(slopes.of_x() * call.argument("dy", dy));
}

Expr swish(const Expr &x, const Expr &beta) {
  Embedding call("swish");
  const Logit logit = varying_logit(call.argument("x", x), call.argument("beta", beta));
  return call.result(sluice::swish(logit, kF32, embedded()));
}

Expr swish_backward(const Expr &x, const Expr &beta, const Expr &dy) {
  Embedding call("swish_backward");
  const Logit logit = varying_logit(call.argument("x", x), call.argument("beta", beta));
  return call.result(Slopes(logit, kF32, embedded()).of_x() * call.argument("dy", dy));
}

Expr swiglu(const Expr &gate, const Expr &up) {
  Embedding call("swiglu");
  const Expr activation = sluice::swish(plain_logit(call.argument("gate", gate)), kF32, embedded());
  return call.result(activation * call.argument("up", up));
}

Halide::Tuple swiglu_backward(const Expr &gate, const Expr &up, const Expr &dy) {
  Embedding call("swiglu_backward");
  const Slopes slopes(plain_logit(call.argument("gate", gate)), kF32, embedded());
  const Expr factor = call.argument("up", up);
  const Expr gradient = call.argument("dy", dy);
  return {call.result(product(slopes.of_x(), factor, gradient, const_false())),
          call.result(slopes.swish() * gradient)};
}

}  // namespace sluice::halide
