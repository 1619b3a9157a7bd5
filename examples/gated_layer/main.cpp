// Checks the fused epilogue where the plain formula fails, and then times the ways to compute the
// layer. With --check it does only the first.
#include <HalideBuffer.h>
#include <halide_benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <sluice/sluice.hpp>
#include <span>
#include <string>
#include <vector>

#include "alone_plain.h"
#include "alone_sluice.h"
#include "layer_plain.h"
#include "layer_products.h"
#include "layer_sluice.h"
#include "panel.h"

namespace {

using Buffer = Halide::Runtime::Buffer<float>;

constexpr int kUnits = 1536;

std::span<float> values_of(Buffer &buffer) { return {buffer.data(), buffer.number_of_elements()}; }

Buffer random_buffer(const std::vector<int> &sizes, float deviation) {
  static std::mt19937 random(1);
  std::normal_distribution<float> normal(0, deviation);
  Buffer buffer(sizes);
  for (float &value : values_of(buffer)) value = normal(random);
  return buffer;
}

double error_in_ulp(float actual, double exact) {
  if (std::signbit(actual) != std::signbit(exact)) return INFINITY;
  if (actual == exact) return 0;
  return std::abs(actual - exact) / std::ldexp(1, std::max(std::ilogb(exact), -126) - 23);
}

// With one input of 1 for each token, the products are the weights themselves.
bool keeps_the_bound() {
  constexpr double kBound = 4;
  constexpr int kTokens = 4;
  const std::vector<float> gates{-INFINITY, -100, -90, -17, 1, 90, INFINITY};
  Buffer x(1, kTokens);
  Buffer gate_weights(kPanel, 1, kUnits / kPanel);
  Buffer up_weights(kPanel, 1, kUnits / kPanel);
  Buffer fused(kUnits, kTokens);
  Buffer plain(kUnits, kTokens);
  std::ranges::copy(gates, gate_weights.fill(0).data());
  layer_sluice(x.fill(1), gate_weights, up_weights.fill(1), fused);
  layer_plain(x, gate_weights, up_weights, plain);

  bool is_kept = true;
  std::printf("%6s %15s %15s %6s %15s\n", "gate", "exact", "fused", "ULP", "plain");
  for (int unit = 0; const double gate : gates) {
    const double exact = gate == -HUGE_VAL ? -0.0 : gate / (1 + std::exp(-gate));
    const double error = error_in_ulp(fused(unit, 0), exact);
    std::printf("%6g %15.8g %15.8g %6.2f %15.8g\n", gate, exact, fused(unit, 0), error,
                plain(unit, 0));
    is_kept = is_kept && error <= kBound;
    ++unit;
  }
  return is_kept;
}

struct Way {
  const char *name;
  std::function<void()> run;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The ways take turns, so that a busy machine slows them alike.
void race(const std::string &title, const std::vector<Way> &ways) {
  constexpr int kRounds = 41;
  constexpr double kSecondsInATurn = 1e-3;
  const auto repeats =
      static_cast<uint64_t>(kSecondsInATurn / Halide::Tools::benchmark(3, 1, ways[0].run)) + 1;
  std::vector<std::vector<double>> seconds(ways.size());
  std::vector<std::vector<double>> ratios(ways.size());
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < ways.size(); ++i) {
      seconds[i].push_back(Halide::Tools::benchmark(2, repeats, ways[i].run));
      ratios[i].push_back(seconds[i].back() / seconds[0].back());
    }
  }
  std::printf("\n%s\n", title.c_str());
  for (size_t i = 0; i < ways.size(); ++i)
    std::printf("  %-22s %8.2f us %6.2fx\n", ways[i].name, 1e6 * median(seconds[i]),
                median(ratios[i]));
}

void time_layer(int tokens, int inputs) {
  Buffer x = random_buffer({inputs, tokens}, 1);
  const float deviation = 1 / std::sqrt(static_cast<float>(inputs));
  Buffer gate_weights = random_buffer({kPanel, inputs, kUnits / kPanel}, deviation);
  Buffer up_weights = random_buffer({kPanel, inputs, kUnits / kPanel}, deviation);
  Buffer y(kUnits, tokens);
  Buffer up(kUnits, tokens);
  const auto products = [&] { layer_products(x, gate_weights, up_weights, y, up); };
  const auto separately = [&] {
    products();
    sluice::swiglu(values_of(y), values_of(up), values_of(y));
  };
  race(std::to_string(tokens) + " tokens, " + std::to_string(inputs) + " inputs, " +
           std::to_string(kUnits) + " units",
       {{"fused", [&] { layer_sluice(x, gate_weights, up_weights, y); }},
        {"a separate Sluice call", separately},
        {"x / (1 + exp(-x))", [&] { layer_plain(x, gate_weights, up_weights, y); }},
        {"the products alone", products}});
}

void time_alone(int count) {
  Buffer x = random_buffer({count}, 3);
  Buffer y(count);
  race("SiLU alone, " + std::to_string(count) + " elements",
       {{"sluice::halide::silu", [&] { alone_sluice(x, y); }},
        {"x / (1 + exp(-x))", [&] { alone_plain(x, y); }},
        {"a Sluice call", [&] { sluice::silu(values_of(x), values_of(y)); }}});
}

}  // namespace

int main(int argc, char **argv) try {
  if (!keeps_the_bound()) throw std::runtime_error("the fused epilogue is outside its bound");
  if (argc > 1 && std::string(argv[1]) == "--check") return 0;
  time_layer(32, 576);
  time_layer(32, 64);
  time_layer(4096, 64);
  time_alone(14336);
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
