// Prints the target in use, a few results, and the throughput of SwiGLU on one Llama 3 8B row.
#include <chrono>
#include <cstdio>
#include <sluice/sluice.hpp>
#include <vector>

namespace {

void print(const char *label, const std::vector<float> &values) {
  std::printf("%-16s", label);
  for (const float value : values) std::printf("%14.7g", value);
  std::printf("\n");
}

template <typename T>
void print_throughput(const char *type, T one) {
  constexpr int kWidth = 14336;
  constexpr int kCalls = 20000;
  const std::vector<T> gate(kWidth, one);
  const std::vector<T> up(kWidth, one);
  std::vector<T> y(kWidth);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCalls; ++i) sluice::swiglu(gate, up, y);
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  std::printf("SwiGLU on %d %-4s elements: %5.1f Gelem/s\n", kWidth, type,
              1.0 * kWidth * kCalls / time.count());
}

}  // namespace

int main() try {
  std::printf("Target: %s\n\n", sluice::target());

  const std::vector<float> x{-90, -1, 0, 1, 10};
  const std::vector<float> up(x.size(), 2);
  std::vector<float> y(x.size());
  print("x", x);
  sluice::silu(x, y);
  print("silu(x)", y);
  sluice::swish(x, 0.5F, y);
  print("swish(x, 0.5)", y);
  sluice::swiglu(x, up, y);
  print("swiglu(x, 2)", y);

  std::printf("\n");
  print_throughput("f32", 1.0F);
  print_throughput("f16", sluice::f16{0x3c00});
  print_throughput("bf16", sluice::bf16{0x3f80});
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
