// Trains a small network, with BLAS for the matrix products and Sluice for the activations:
//
//   x -> linear -> [gate | up] -> SwiGLU -> linear -> Swish with a learnable beta -> linear -> y
#include <cblas.h>

#include <cmath>
#include <cstdio>
#include <random>
#include <sluice/sluice.hpp>
#include <vector>

namespace {

using Floats = std::vector<float>;

constexpr int kBatch = 256, kInputs = 4, kHidden = 32, kWidth = 16, kSteps = 2000;

Floats random_floats(int count, float deviation) {
  static std::mt19937 random(1);
  Floats values(count);
  for (float &value : values) value = std::normal_distribution<float>(0, deviation)(random);
  return values;
}

// Values that are learned, by gradient descent with momentum.
struct Parameter {
  explicit Parameter(Floats start)
      : values(std::move(start)), gradient(values.size()), velocity(values.size()) {}

  void step() {
    for (size_t i = 0; i < values.size(); ++i) {
      velocity[i] = 0.9F * velocity[i] + gradient[i];
      values[i] -= 0.01F * velocity[i];
    }
  }

  Floats values, gradient, velocity;
};

// y = x W, for a batch of rows.
struct Linear {
  Linear(int in, int out)
      : in(in), out(out), weights(random_floats(in * out, 1 / std::sqrt(static_cast<float>(in)))) {}

  [[nodiscard]] Floats forward(const Floats &x) const {
    Floats y(size_t{kBatch} * out);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, kBatch, out, in, 1, x.data(), in,
                weights.values.data(), out, 0, y.data(), out);
    return y;
  }

  // Sets the weights' gradient, and returns that of x.
  Floats backward(const Floats &x, const Floats &dy) {
    Floats dx(x.size());
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, in, out, kBatch, 1, x.data(), in,
                dy.data(), out, 0, weights.gradient.data(), out);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, kBatch, in, out, 1, dy.data(), out,
                weights.values.data(), out, 0, dx.data(), in);
    return dx;
  }

  int in, out;
  Parameter weights;
};

float function_to_learn(const float *x) { return std::abs(x[0]) + std::sin(x[1] * x[2]) - x[3]; }

struct Network {
  // One step on a batch; returns its mean squared error.
  float train(const Floats &x) {
    Floats gate_up = expand.forward(x);
    const auto [gate, up] = sluice::packed(gate_up, kHidden);
    Floats hidden(size_t{kBatch} * kHidden);
    sluice::swiglu(gate, up, sluice::matrix(hidden, kHidden));
    const Floats mixed = contract.forward(hidden);
    Floats activated(mixed.size());
    sluice::learnable_swish(mixed, beta.values, activated);
    const Floats y = head.forward(activated);

    float loss = 0;
    Floats dy(kBatch);
    for (size_t i = 0; i < kBatch; ++i) {
      const float error = y[i] - function_to_learn(&x[i * kInputs]);
      loss += error * error / kBatch;
      dy[i] = 2 * error / kBatch;
    }

    // Each gradient goes over a tensor that is no longer needed.
    Floats dmixed = head.backward(activated, dy);
    sluice::learnable_swish_backward(mixed, beta.values, dmixed, dmixed, beta.gradient);
    const Floats dhidden = contract.backward(hidden, dmixed);
    sluice::swiglu_backward(gate, up, sluice::matrix(dhidden, kHidden), gate, up);
    expand.backward(x, gate_up);

    for (Parameter *parameter : {&expand.weights, &contract.weights, &head.weights, &beta})
      parameter->step();
    return loss;
  }

  Linear expand{kInputs, 2 * kHidden}, contract{kHidden, kWidth}, head{kWidth, 1};
  Parameter beta{{1.0F}};
};

}  // namespace

int main() try {
  Network network;
  float first_loss = 0;
  float loss = 0;
  for (int step = 0; step <= kSteps; ++step) {
    loss = network.train(random_floats(kBatch * kInputs, 1));
    if (step == 0) first_loss = loss;
    if (step % 250 == 0)
      std::printf("step %4d  loss %.4f  beta %.3f\n", step, loss, network.beta.values[0]);
  }
  const bool learned = loss < first_loss / 10 && std::abs(network.beta.values[0] - 1) > 0.05F;
  return learned ? 0 : 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
