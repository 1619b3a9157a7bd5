// Loops that only load the inputs and store the outputs, in the widest registers this CPU has.
#include <array>

#include "bench/implementation.h"

namespace sluice::bench {
namespace {

// A macro, because each width needs a target attribute of its own.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_FLOOR(name, bytes, attribute, stream)                                    \
  template <bool Streaming, int Inputs, int Outputs>                                    \
  attribute void name(const Workload &work, int64_t begin, int64_t end) {               \
    using Vector = long long __attribute__((vector_size(bytes), may_alias));            \
    std::array<std::byte *, Inputs + Outputs> data{};                                   \
    for (int k = 0; k < Inputs + Outputs; ++k) data[k] = work.start(k);                 \
    _Pragma("GCC unroll 4") for (int64_t i = begin; i + (bytes) <= end; i += (bytes)) { \
      Vector value{1}; /* not a plain copy, which the compiler would hand to memcpy */  \
      for (int k = 0; k < Inputs; ++k) {                                                \
        if (Streaming) __builtin_prefetch(data[k] + i + 8192);                          \
        value ^= *reinterpret_cast<Vector *>(data[k] + i);                              \
      }                                                                                 \
      for (int k = Inputs; k < Inputs + Outputs; ++k) {                                 \
        Vector &to = *reinterpret_cast<Vector *>(data[k] + i);                          \
        if (Streaming) stream;                                                          \
        if (!Streaming) to = value;                                                     \
      }                                                                                 \
    }                                                                                   \
  }

// NOLINTEND(bugprone-macro-parentheses)

#ifdef __x86_64__
DEFINE_FLOOR(move_64, 64, [[gnu::target("avx512f")]],
             asm("vmovntdq %1, %0" : "=m"(to) : "v"(value)))
DEFINE_FLOOR(move_32, 32, [[gnu::target("avx2")]], asm("vmovntdq %1, %0" : "=m"(to) : "x"(value)))
DEFINE_FLOOR(move_16, 16, , asm("movntdq %1, %0" : "=m"(to) : "x"(value)))
#else
DEFINE_FLOOR(move_16, 16, , to = value)
#endif

template <bool Streaming, int Inputs, int Outputs>
void move(const Workload &work, int64_t begin, int64_t end) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f"))
    return move_64<Streaming, Inputs, Outputs>(work, begin, end);
  if (__builtin_cpu_supports("avx2")) return move_32<Streaming, Inputs, Outputs>(work, begin, end);
#endif
  move_16<Streaming, Inputs, Outputs>(work, begin, end);
}

template <bool Streaming>
Runner prepare(const Workload &work) {
  if (work.cell.layout != "dense") throw Unsupported("dense tensors only");
  if (work.bytes(0) != work.bytes(work.cell.op.inputs))
    throw Unsupported("operands of one size only");
  constexpr std::array kByInputs{move<Streaming, 1, 1>, move<Streaming, 2, 1>,
                                 move<Streaming, 3, 2>};
  const int threads = work.cell.threads;
  const int64_t lines = work.elements() * work.cell.type->size / 64;
  return repeating([=, &work, loop = kByInputs.at(work.cell.op.inputs - 1)] {
    if (threads == 1) return loop(work, 0, lines * 64);
#pragma omp parallel for num_threads(threads)
    for (int i = 0; i < threads; ++i)
      loop(work, lines * i / threads * 64, lines * (i + 1) / threads * 64);
  });
}

const RegisterImplementation kFloor([] {
  return Implementation{"floor", [] { return "loads and stores"; }, prepare<false>, "cpu", false};
});
const RegisterImplementation kStreaming([] {
  return Implementation{"floor_streaming",
                        [] { return "prefetches, loads and non-temporal stores"; }, prepare<true>,
                        "cpu", false};
});

}  // namespace
}  // namespace sluice::bench
