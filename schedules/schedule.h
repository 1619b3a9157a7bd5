// The choices that tuning makes for a dense kernel, and the winners that the build was given.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>

namespace sluice {

struct Schedule {
  int vector;           // elements that are computed together; on a GPU, by one thread
  int unroll = 1;       // vectors in an iteration
  int prefetch = 0;     // bytes ahead that the inputs are fetched; 0 leaves it to the hardware
  bool stream = false;  // the outputs bypass the cache
  int block = 0;        // threads in a GPU's block
  int fission = 0;  // if not 0, two loops share the work on this many elements; without unrolling

  bool operator==(const Schedule &) const = default;
};

// As six integers, in the order above.
std::istream &operator>>(std::istream &stream, Schedule &schedule);
std::ostream &operator<<(std::ostream &stream, const Schedule &schedule);

class Winners {
 public:
  Winners() = default;
  // Reads what tuning.py has written for one target.
  explicit Winners(const std::string &path);

  [[nodiscard]] Schedule choose(const std::string &op, const std::string &type,
                                const std::string &size_class, const Schedule &untuned) const;

  uint64_t streaming_threshold = 0;  // 0 where it was not tuned

 private:
  std::map<std::string, Schedule> schedules_;  // by op/type/class
};

}  // namespace sluice
