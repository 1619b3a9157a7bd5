#include "schedules/schedule.h"

#include <bit>
#include <fstream>
#include <set>
#include <sstream>
#include <stdexcept>

namespace sluice {
namespace {

void for_each_field(auto visit) {
  visit("vector", &Schedule::vector);
  visit("unroll", &Schedule::unroll);
  visit("prefetch", &Schedule::prefetch);
  visit("stream", &Schedule::stream);
  visit("block", &Schedule::block);
  visit("fission", &Schedule::fission);
}

bool is_power_of_two(int number) {
  return number > 0 && std::has_single_bit(static_cast<unsigned>(number));
}

std::set<std::string> rejected_lines(const std::filesystem::path &folder, const std::string &target,
                                     const std::vector<std::string> &ops) {
  std::set<std::string> lines;
  for (const std::string &op : ops) {
    std::ifstream file(folder / (op + "_" + target + ".rejected"));
    for (std::string line; std::getline(file, line);) lines.insert(line);
  }
  return lines;
}

}  // namespace

Schedule Schedule::parse(const std::string &text) {
  Schedule schedule{};
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    bool understood = false;
    for_each_field([&](const std::string &name, auto field) {
      if (!word.starts_with(name + "=")) return;
      std::istringstream value(word.substr(name.size() + 1));
      understood = (value >> schedule.*field) && value.eof();
    });
    if (!understood) throw std::runtime_error("a schedule cannot have '" + word + "'");
  }
  // The runtime finds a row's whole tiles with a mask.
  if (!is_power_of_two(schedule.vector) || !is_power_of_two(schedule.unroll))
    throw std::runtime_error("vector and unroll must be powers of two in '" + text + "'");
  return schedule;
}

std::string Schedule::text() const {
  std::ostringstream words;
  for_each_field([&](const char *name, auto field) {
    if (this->*field != Schedule{}.*field)
      words << (words.view().empty() ? "" : " ") << name << "=" << this->*field;
  });
  return words.str();
}

Schedule Winners::choose(const std::string &op, const std::string &type,
                         const std::string &size_class, const Schedule &untuned) const {
  const auto winner = schedules.find(op + "/" + type + "/" + size_class);
  return winner == schedules.end() ? untuned : Schedule::parse(winner->second);
}

std::vector<Winners> read_tunings(const std::filesystem::path &folder, const std::string &target,
                                  const std::vector<std::string> &ops) {
  const std::set<std::string> rejected = rejected_lines(folder, target, ops);
  const std::filesystem::path path = folder / (target + ".winners");
  std::ifstream file(path);
  std::vector<Winners> tunings;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string key;
    words >> key >> std::ws;
    if (key == "tuning") {
      Winners &tuning = tunings.emplace_back();
      words >> tuning.name >> tuning.measured_on.family >> tuning.measured_on.model >>
          tuning.streaming_threshold;
    } else if (!tunings.empty() && !rejected.contains(line)) {
      std::getline(words, tunings.back().schedules[key]);
    }
  }
  if (tunings.empty()) throw std::runtime_error("cannot read " + path.string());
  return tunings;
}

}  // namespace sluice
