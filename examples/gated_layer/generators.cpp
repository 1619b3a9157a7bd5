// A gated layer, y = silu(x Wg) * (x Wu), in an ordinary Halide pipeline with its default fast
// math.
#include <sluice/halide.h>

#include "panel.h"

namespace {

using namespace Halide;

enum class Formula : uint8_t { sluice, plain, none };
const std::map<std::string, Formula> kFormulas{
    {"sluice", Formula::sluice}, {"plain", Formula::plain}, {"none", Formula::none}};

Expr silu(Formula formula, const Expr &x) {
  return formula == Formula::sluice ? sluice::halide::silu(x) : x / (1 + exp(-x));
}

// Without an epilogue it gives both products, for a separate call of Sluice.
class Layer : public Generator<Layer> {
 public:
  GeneratorParam<Formula> epilogue{"epilogue", Formula::sluice, kFormulas};
  Input<Buffer<float, 2>> x{"x"};
  Input<Buffer<float, 3>> gate_weights{"gate_weights"}, up_weights{"up_weights"};
  Output<Buffer<void, 2>> y{"y"};

  void configure() { y.set_type(std::vector(epilogue == Formula::none ? 2 : 1, Float(32))); }

  void generate() {
    const Var unit("unit");
    const Var token("token");
    const RDom k(0, x.width());
    Func products("products");
    products(unit, token) = {0.0F, 0.0F};
    const auto term = [&](const auto &weights) {
      return x(k, token) * weights(unit % kPanel, k, unit / kPanel);
    };
    products(unit, token) += Tuple(term(gate_weights), term(up_weights));
    const Expr gate = products(unit, token)[0];
    const Expr up = products(unit, token)[1];
    if (epilogue == Formula::sluice) {
      y(unit, token) = sluice::halide::swiglu(gate, up);
    } else if (epilogue == Formula::plain) {
      y(unit, token) = silu(Formula::plain, gate) * up;
    } else {
      y(unit, token) = {gate, up};
    }

    // A tile of both products stays in registers until the epilogue has used it.
    Func(y).output_buffers()[0].dim(0).set_min(0);
    const int lanes = natural_vector_size<float>();
    const int vectors = lanes == 16 ? 2 : 1;
    const Var units("units");
    const Var tokens("tokens");
    const Var batch("batch");
    y.tile(unit, token, units, tokens, unit, token, vectors * lanes, 4, TailStrategy::RoundUp)
        .split(tokens, batch, tokens, 8, TailStrategy::GuardWithIf)
        .reorder(unit, token, tokens, units, batch)
        .vectorize(unit, lanes)
        .unroll(unit)
        .unroll(token);
    products.compute_at(y, tokens).vectorize(unit, lanes).unroll(unit).unroll(token);
    products.update().reorder(unit, token, k).vectorize(unit, lanes).unroll(unit).unroll(token);
  }
};

// SiLU with nothing around it.
class Alone : public Generator<Alone> {
 public:
  GeneratorParam<Formula> formula{"formula", Formula::sluice, kFormulas};
  Input<Buffer<float, 1>> x{"x"};
  Output<Buffer<float, 1>> y{"y"};

  void generate() {
    const Var i("i");
    y(i) = silu(formula, x(i));
    y.vectorize(i, natural_vector_size<float>());
  }
};

}  // namespace

HALIDE_REGISTER_GENERATOR(Layer, layer)
HALIDE_REGISTER_GENERATOR(Alone, alone)
