#include "runtime/cpu/microarchitecture.h"

#include <cstring>

namespace sluice {
namespace {

struct Models {
  const char *microarchitecture;
  uint16_t family, first, last;
};

constexpr uint16_t kIntel = 6;
constexpr uint16_t kArm = 0x41;

// clang-format off
constexpr auto kModels = std::to_array<Models>({
    {"zen", 23, 0x00, 0x2f},
    {"zen2", 23, 0x30, 0x4f}, {"zen2", 23, 0x60, 0xaf},
    {"zen3", 25, 0x00, 0x0f}, {"zen3", 25, 0x20, 0x5f},
    {"zen4", 25, 0x10, 0x1f}, {"zen4", 25, 0x60, 0xaf},
    {"zen5", 26, 0x00, 0x2f}, {"zen5", 26, 0x40, 0x4f}, {"zen5", 26, 0x60, 0x7f},
    {"skylake", kIntel, 0x4e, 0x4e}, {"skylake", kIntel, 0x5e, 0x5e},
    {"skylake", kIntel, 0x8e, 0x8e}, {"skylake", kIntel, 0x9e, 0x9e},
    {"skylake", kIntel, 0xa5, 0xa6},
    {"skylake_server", kIntel, 0x55, 0x55},
    {"icelake_server", kIntel, 0x6a, 0x6a}, {"icelake_server", kIntel, 0x6c, 0x6c},
    {"tigerlake", kIntel, 0x8c, 0x8d},
    {"alderlake", kIntel, 0x97, 0x97}, {"alderlake", kIntel, 0x9a, 0x9a},
    {"alderlake", kIntel, 0xb7, 0xb7}, {"alderlake", kIntel, 0xba, 0xba},
    {"alderlake", kIntel, 0xbf, 0xbf},
    {"sapphirerapids", kIntel, 0x8f, 0x8f}, {"sapphirerapids", kIntel, 0xcf, 0xcf},
    {"graniterapids", kIntel, 0xad, 0xae},
    {"neoverse_n1", kArm, 0xd0c, 0xd0c},
    {"neoverse_v1", kArm, 0xd40, 0xd40},
    {"neoverse_n2", kArm, 0xd49, 0xd49},
    {"neoverse_v2", kArm, 0xd4f, 0xd4f},
});
// clang-format on

}  // namespace

const char *microarchitecture_of(CpuModel cpu) {
  for (const auto &[name, family, first, last] : kModels) {
    if (cpu.family == family && cpu.model >= first && cpu.model <= last) return name;
  }
  return nullptr;
}

bool are_alike(CpuModel one, CpuModel other) {
  const char *name = microarchitecture_of(one);
  const char *other_name = microarchitecture_of(other);
  if (name == nullptr || other_name == nullptr) return one == other;
  return std::strcmp(name, other_name) == 0;
}

}  // namespace sluice
