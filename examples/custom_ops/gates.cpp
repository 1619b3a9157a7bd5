// Two gates that Sluice lacks. Each generator becomes a C function of its name, for f32, f16 and
// bf16 on every target.
#include <sluice/generator.h>

#include <cmath>
#include <numbers>

// up * sigmoid(gate)
class SigmoidGate : public sluice::CustomOp<SigmoidGate> {
 public:
  sluice::TensorInput gate{"gate"}, up{"up"};
  sluice::TensorOutput y{"y"};

  void configure() { hold_elements(gate, up, y); }
  void generate() { write(y, sigmoid(read(gate)) * read(up)); }
};

// up * gelu(gate), where gelu(x) = x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))).
//
// Since (1 + tanh(u)) / 2 = sigmoid(2 u), that is Swish with a beta that grows with x^2. In this
// form nothing cancels, so the negative tail survives.
class Geglu : public sluice::CustomOp<Geglu> {
 public:
  sluice::TensorInput gate{"gate"}, up{"up"};
  sluice::TensorOutput y{"y"};

  void configure() { hold_elements(gate, up, y); }

  void generate() {
    const double linear = std::sqrt(8 / std::numbers::pi);
    const double cubic = 0.044715 * linear;
    const Expr x = read(gate);
    // Beta must stay finite, and the sigmoid is 0 or 1 long before x^2 reaches this.
    const Expr square = sluice::at_most(x * x, 1024.0F);
    const Expr beta =
        sluice::mul_add(square, static_cast<float>(cubic), static_cast<float>(linear));
    write(y, swish(x, beta) * read(up));
  }
};

HALIDE_REGISTER_GENERATOR(SigmoidGate, sigmoid_gate)
HALIDE_REGISTER_GENERATOR(Geglu, geglu)
