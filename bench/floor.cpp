// Loops that only load the inputs and store the outputs, as wide as this machine can.
#include <cstring>

#include "bench/implementation.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace sluice::bench {
namespace {

#if defined(__AVX512F__)
using Vector = long long __attribute__((vector_size(64)));
void stream(Vector *to, Vector value) { _mm512_stream_si512(to, value); }
#elif defined(__AVX2__)
using Vector = long long __attribute__((vector_size(32)));
void stream(Vector *to, Vector value) { _mm256_stream_si256(to, value); }
#else
using Vector = long long __attribute__((vector_size(16)));
#ifdef __x86_64__
void stream(Vector *to, Vector value) { _mm_stream_si128(to, value); }
#else
void stream(Vector *to, Vector value) { *to = value; }
#endif
#endif

template <bool Streaming, int Inputs, int Outputs>
void move(const Workload &work) {
  constexpr size_t kAhead = 2048 / sizeof(Vector);
  std::array<Vector *, Inputs + Outputs> data{};
  for (int k = 0; k < Inputs + Outputs; ++k) data[k] = reinterpret_cast<Vector *>(work.start(k));
  const size_t count = work.elements() * work.cell.type->size / sizeof(Vector);
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) {
    Vector mixed{1};  // not a plain copy, which the compiler would hand to memcpy
    for (int k = 0; k < Inputs; ++k) {
      if (Streaming) __builtin_prefetch(data[k] + i + kAhead);
      mixed ^= data[k][i];
    }
    for (int k = Inputs; k < Inputs + Outputs; ++k) {
      if (Streaming) {
        stream(data[k] + i, mixed);
      } else {
        data[k][i] = mixed;
      }
    }
  }
}

template <bool Streaming>
Implementation floor_named(const char *name) {
  return {name, [] { return std::to_string(8 * sizeof(Vector)) + "-bit loads and stores"; },
          [](const Workload &work) -> Runner {
            if (work.cell.layout != "dense") throw Unsupported("dense tensors only");
            const auto loop =
                work.cell.op->inputs == 1 ? move<Streaming, 1, 1> : move<Streaming, 2, 1>;
            return [&work, loop] { loop(work); };
          },
          false};
}

const RegisterImplementation kFloor([] { return floor_named<false>("floor"); });
const RegisterImplementation kStreaming([] { return floor_named<true>("floor_streaming"); });

}  // namespace
}  // namespace sluice::bench
