// The choices that tuning makes for a dense kernel, and the winners that the build was given.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "runtime/kernel.h"

namespace sluice {

inline constexpr int kLargestTile = 256;

// The loops of one Func. Each size counts elements, and is a power of two.
struct Loops {
  int vector;  // that are computed together
  int unroll;  // vectors in an iteration
  int tile;    // that the loops cover

  bool operator==(const Loops &) const = default;
};

// A Func that is computed in loops of its own, a tile at a time, rather than inline. It is written
// NAME=VECTORxUNROLL@TILE, or NAME=VECTORxUNROLL@TILE:CONSUMER.
struct Stage {
  std::string name;
  Loops loops;
  std::string consumer;  // the stage whose loops hold it; empty for the output

  bool operator==(const Stage &) const = default;
};

// A new field also needs its name in schedule.cpp.
struct Schedule {
  int vector;           // of the output; on a GPU, the elements of one thread
  int unroll = 1;       // likewise
  int tile = 0;         // elements that share a range test, if more than any loop needs
  int lag = 0;          // if not 0, unrolled vectors overlap, this many operations apart
  int prefetch = 0;     // bytes ahead that the inputs are fetched; 0 leaves it to the hardware
  bool stream = false;  // the outputs bypass the cache
  int block = 0;        // threads in a GPU's block
  std::vector<Stage> stages;

  // The output's, with a tile that holds every stage's.
  [[nodiscard]] Loops loops() const;
  // With no vector narrower than `lanes`, and the same elements in each iteration if they suffice.
  [[nodiscard]] Schedule widened_to(int lanes) const;

  // From words such as "vector=64 stream=1 exponential=64x1@256". Throws if one is not understood.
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
