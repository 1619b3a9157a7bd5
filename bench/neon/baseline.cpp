// The baseline for the model, in the peers' manner: a degree-5 vector exp with a rare branch for
// large arguments, then a divide. It is only compiled to assembly, never linked.
#include <arm_neon.h>

#include <cstddef>
#include <cstdint>

namespace {

struct F32 {
  using Stored = float;
  static float32x4_t load(const float *from) { return vld1q_f32(from); }
  static void store(float *to, float32x4_t value) { vst1q_f32(to, value); }
};

struct F16 {
  using Stored = float16_t;
  static float32x4_t load(const float16_t *from) { return vcvt_f32_f16(vld1_f16(from)); }
  static void store(float16_t *to, float32x4_t value) { vst1_f16(to, vcvt_f16_f32(value)); }
};

// Rounds as cheaply as Sluice does.
struct BF16 {
  using Stored = uint16_t;
  static float32x4_t load(const uint16_t *from) {
    return vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(from), 16));
  }
  static void store(uint16_t *to, float32x4_t value) {
    vst1_u16(to, vrshrn_n_u32(vreinterpretq_u32_f32(value), 16));
  }
};

// Four registers a step, with one range test for them all, so that an in-order core is kept busy.
constexpr size_t kRegisters = 4;

template <typename Type, bool Scaled, bool Gated>
[[gnu::always_inline]] inline void activate(const typename Type::Stored *x,
                                            const typename Type::Stored *up,
                                            typename Type::Stored *y, size_t count, float beta) {
  const auto all = [](float value) { return vdupq_n_f32(value); };
  for (size_t i = 0; i < count; i += 4 * kRegisters) {
    float32x4_t value[kRegisters];
    float32x4_t t[kRegisters];
    uint32x4_t large = vdupq_n_u32(0);
    for (size_t k = 0; k < kRegisters; ++k) {
      value[k] = Type::load(x + i + 4 * k);
      t[k] = Scaled ? value[k] * beta : value[k];
      large |= vcagtq_f32(t[k], all(87));
    }
    if (__builtin_expect(vmaxvq_u32(large) != 0, 0)) {
      for (float32x4_t &argument : t) argument = vminq_f32(vmaxq_f32(argument, all(-87)), all(87));
    }
    for (size_t k = 0; k < kRegisters; ++k) {
      const float32x4_t shifted = vfmsq_f32(all(0x1.8p23F + 127), t[k], all(1.44269504F));
      const float32x4_t n = shifted - all(0x1.8p23F + 127);
      const float32x4_t r =
          vfmaq_f32(vfmaq_f32(t[k], n, all(0.693145752F)), n, all(1.42860677e-6F));
      const float32x4_t square = r * r;
      const float32x4_t high = vfmsq_f32(all(1.0F / 24), r, all(1.0F / 120));
      const float32x4_t middle = vfmaq_f32(vfmsq_f32(all(0.5F), r, all(1.0F / 6)), high, square);
      const float32x4_t exp_minus_1 = vfmaq_f32(r * -0.99999944F, middle, square);
      const float32x4_t scale = vreinterpretq_f32_u32(vreinterpretq_u32_f32(shifted) << 23);
      const float32x4_t result = value[k] / (vfmaq_f32(scale, scale, exp_minus_1) + 1);
      value[k] = Gated ? result * Type::load(up + i + 4 * k) : result;
    }
    for (size_t k = 0; k < kRegisters; ++k) Type::store(y + i + 4 * k, value[k]);
  }
}

}  // namespace

#define BASELINE(name, Type, scaled, gated)                                                       \
  extern "C" void baseline_##name(const Type::Stored *x, const Type::Stored *up, Type::Stored *y, \
                                  size_t count, float beta) {                                     \
    activate<Type, scaled, gated>(x, up, y, count, beta);                                         \
  }
#define BASELINES(type, Type)               \
  BASELINE(silu_##type, Type, false, false) \
  BASELINE(swish_##type, Type, true, false) \
  BASELINE(swiglu_##type, Type, false, true)

BASELINES(f32, F32)
BASELINES(f16, F16)
BASELINES(bf16, BF16)
