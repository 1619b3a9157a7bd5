// The choices that tuning makes for a dense kernel, and the winners that the build was given.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "runtime/kernel.h"

namespace sluice {

// A new field also needs its name in schedule.cpp.
struct Schedule {
  int vector;           // elements that are computed together; on a GPU, by one thread
  int unroll = 1;       // vectors in an iteration
  int prefetch = 0;     // bytes ahead that the inputs are fetched; 0 leaves it to the hardware
  bool stream = false;  // the outputs bypass the cache
  int block = 0;        // threads in a GPU's block
  int fission = 0;  // if not 0, two loops share the work on this many elements; without unrolling

  // From words such as "vector=64 stream=1". Throws if one is not understood.
  static Schedule parse(const std::string &text);
  // Leaves out the fields that have their defaults.
  [[nodiscard]] std::string text() const;

  bool operator==(const Schedule &) const = default;
};

// Those of one tuning.
struct Winners {
  [[nodiscard]] Schedule choose(const std::string &op, const std::string &type,
                                const std::string &size_class, const Schedule &untuned) const;

  std::string name;
  CpuModel measured_on{};
  uint64_t streaming_threshold = 0;              // 0 where it was not tuned
  std::map<std::string, std::string> schedules;  // by op/type/class
};

// A target's tunings, the default first, as tuning.py has left them in `folder`. The winners of
// `ops` that compiler.py could not build are left out.
std::vector<Winners> read_tunings(const std::filesystem::path &folder, const std::string &target,
                                  const std::vector<std::string> &ops);

}  // namespace sluice
