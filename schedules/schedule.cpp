#include "schedules/schedule.h"

#include <fstream>
#include <stdexcept>

namespace sluice {

std::istream &operator>>(std::istream &stream, Schedule &schedule) {
  auto &[vector, unroll, prefetch, streams, block, fission] = schedule;
  return stream >> vector >> unroll >> prefetch >> streams >> block >> fission;
}

std::ostream &operator<<(std::ostream &stream, const Schedule &schedule) {
  const auto &[vector, unroll, prefetch, streams, block, fission] = schedule;
  return stream << vector << " " << unroll << " " << prefetch << " " << streams << " " << block
                << " " << fission;
}

Winners::Winners(const std::string &path) {
  std::ifstream file(path);
  if (!(file >> streaming_threshold)) throw std::runtime_error("cannot read " + path);
  for (std::string key; file >> key;) file >> schedules_[key];
}

Schedule Winners::choose(const std::string &op, const std::string &type,
                         const std::string &size_class, const Schedule &untuned) const {
  const auto winner = schedules_.find(op + "/" + type + "/" + size_class);
  return winner == schedules_.end() ? untuned : winner->second;
}

}  // namespace sluice
