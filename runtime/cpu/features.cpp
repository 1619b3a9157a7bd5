#include "runtime/cpu/features.h"

#if defined(__x86_64__) || defined(__i386__)

#include <cpuid.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <initializer_list>

namespace sluice {
namespace {

enum Word : uint8_t { kLeaf1C, kLeaf7B, kLeaf7C, kLeaf7D, kLeaf71A, kLeaf71D, kExtendedC, kXcr0 };
using Words = std::array<uint32_t, kXcr0 + 1>;

constexpr uint32_t bits(std::initializer_list<int> positions) {
  uint32_t mask = 0;
  for (const int position : positions) mask |= 1U << position;
  return mask;
}

struct Requirement {
  const char *feature;  // as a Halide target string spells it; also matches longer names
  Word word;
  uint32_t mask;
};

// LLVM is given a CPU model for each feature, and may use all that the model has.
constexpr auto kRequirements = std::to_array<Requirement>({
    {"-sse41", kLeaf1C, bits({0, 9, 19})},               // SSE3, SSSE3, SSE4.1
    {"-avx", kLeaf1C, bits({20, 23, 28})},               // SSE4.2, POPCNT, AVX
    {"-avx", kXcr0, bits({1, 2})},                       // the system saves YMM
    {"-f16c", kLeaf1C, bits({29})},                      //
    {"-fma", kLeaf1C, bits({12})},                       //
    {"-fma4", kExtendedC, bits({16})},                   //
    {"-avx2", kLeaf1C, bits({12, 22, 29})},              // FMA, MOVBE, F16C
    {"-avx2", kLeaf7B, bits({3, 5, 8})},                 // BMI1, AVX2, BMI2
    {"-avx2", kExtendedC, bits({5})},                    // LZCNT
    {"-avxvnni", kLeaf71A, bits({4})},                   //
    {"-avx10", kLeaf71D, bits({19})},                    //
    {"-x86apx", kLeaf71D, bits({21})},                   //
    {"-avx512", kLeaf7B, bits({16, 28})},                // F, CD
    {"-avx512", kXcr0, bits({5, 6, 7})},                 // the system saves masks and ZMM
    {"-avx512_knl", kLeaf7B, bits({26, 27})},            // PF, ER
    {"-avx512_skylake", kLeaf7B, bits({17, 30, 31})},    // DQ, BW, VL
    {"-avx512_cannonlake", kLeaf7B, bits({21})},         // IFMA
    {"-avx512_cannonlake", kLeaf7C, bits({1})},          // VBMI
    {"-avx512_zen", kLeaf7C, bits({6, 8, 11, 12, 14})},  // VBMI2, GFNI, VNNI, BITALG, VPOPCNTDQ
    {"-avx512_zen", kLeaf71A, bits({5})},                // BF16
    {"-avx512_zen5", kLeaf7D, bits({8})},                // VP2INTERSECT
    {"-avx512_sapphirerapids", kLeaf7D, bits({23})},     // FP16
});

std::array<unsigned, 4> leaf(unsigned number, unsigned subleaf) {
  std::array<unsigned, 4> r{};
  __get_cpuid_count(number, subleaf, r.data(), &r[1], &r[2], &r[3]);
  return r;
}

Words read_cpu() {
  const auto leaf1 = leaf(1, 0);
  const auto leaf7 = leaf(7, 0);
  const auto leaf71 = leaf(7, 1);
  uint32_t xcr0 = 0;
  constexpr uint32_t kHasXgetbv = bits({27});
  if ((leaf1[2] & kHasXgetbv) != 0) asm volatile("xgetbv" : "=a"(xcr0) : "c"(0) : "edx");
  return {leaf1[2], leaf7[1], leaf7[2], leaf7[3], leaf71[0], leaf71[3], leaf(0x80000001, 0)[2],
          xcr0};
}

}  // namespace

bool cpu_supports(const char *halide_target) {
  const Words cpu = read_cpu();
  bool supported = true;
  for (const auto &[feature, word, mask] : kRequirements) {
    if (std::strstr(halide_target, feature) != nullptr) supported &= (cpu[word] & mask) == mask;
  }
  return supported;
}

CpuModel this_cpu() {
  const uint32_t signature = leaf(1, 0)[0];
  const uint32_t family = signature >> 8 & 0xf;
  const uint32_t extended_family = family == 0xf ? signature >> 20 & 0xff : 0;
  return {family + extended_family, (signature >> 12 & 0xf0) | (signature >> 4 & 0xf)};
}

}  // namespace sluice

#else

bool sluice::cpu_supports(const char * /*halide_target*/) { return true; }

#if defined(__aarch64__) && defined(__linux__)

#include <sys/auxv.h>

sluice::CpuModel sluice::this_cpu() {
  constexpr uint64_t kKernelEmulatesMidr = 1 << 11;  // HWCAP_CPUID
  uint64_t midr = 0;
  if ((getauxval(AT_HWCAP) & kKernelEmulatesMidr) != 0)
    asm volatile("mrs %0, midr_el1" : "=r"(midr));
  return {static_cast<uint32_t>(midr >> 24 & 0xff), static_cast<uint32_t>(midr >> 4 & 0xfff)};
}

#else

sluice::CpuModel sluice::this_cpu() { return {}; }

#endif

#endif
