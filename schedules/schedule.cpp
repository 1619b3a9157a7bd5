#include "schedules/schedule.h"

#include <algorithm>
#include <bit>
#include <fstream>
#include <optional>
#include <regex>
#include <set>
#include <sstream>
#include <stdexcept>

namespace sluice {
namespace {

void for_each_field(auto visit) {
  visit("vector", &Schedule::vector);
  visit("unroll", &Schedule::unroll);
  visit("tile", &Schedule::tile);
  visit("lag", &Schedule::lag);
  visit("prefetch", &Schedule::prefetch);
  visit("stream", &Schedule::stream);
  visit("block", &Schedule::block);
}

bool is_power_of_two(int number) {
  return number > 0 && std::has_single_bit(static_cast<unsigned>(number));
}

std::optional<Stage> parse_stage(const std::string &word) {
  static const std::regex form(R"((\w+)=(\d{1,4})x(\d{1,4})@(\d{1,4})(?::(\w+))?)");
  std::smatch parts;
  if (!std::regex_match(word, parts, form)) return std::nullopt;
  return Stage{parts[1], {std::stoi(parts[2]), std::stoi(parts[3]), std::stoi(parts[4])}, parts[5]};
}

// The runtime finds a row's whole tiles with a mask, and the stages of a tile share the stack.
void check(const Loops &loops, const std::string &text) {
  const auto [vector, unroll, tile] = loops;
  if (!is_power_of_two(vector) || !is_power_of_two(unroll) || !is_power_of_two(tile))
    throw std::runtime_error("sizes must be powers of two in '" + text + "'");
  if (int64_t{vector} * unroll > tile || tile > kLargestTile) {
    throw std::runtime_error("a tile must hold its vectors, and at most " +
                             std::to_string(kLargestTile) + " elements, in '" + text + "'");
  }
}

Loops widened(const Loops &loops, int lanes) {
  const int vector = std::max(loops.vector, lanes);
  return {vector, std::max(1, loops.vector * loops.unroll / vector), std::max(loops.tile, vector)};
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

Loops Schedule::loops() const {
  Loops loops{vector, unroll, std::max(tile, vector * unroll)};
  for (const Stage &stage : stages) loops.tile = std::max(loops.tile, stage.loops.tile);
  return loops;
}

Schedule Schedule::widened_to(int lanes) const {
  Schedule wider = *this;
  wider.vector = widened(loops(), lanes).vector;
  wider.unroll = widened(loops(), lanes).unroll;
  for (Stage &stage : wider.stages) stage.loops = widened(stage.loops, lanes);
  return wider;
}

Schedule Schedule::parse(const std::string &text) {
  Schedule schedule{};
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    const std::optional<Stage> stage = parse_stage(word);
    if (stage) schedule.stages.push_back(*stage);
    bool understood = stage.has_value();
    for_each_field([&](const std::string &name, auto field) {
      if (!word.starts_with(name + "=")) return;
      std::istringstream value(word.substr(name.size() + 1));
      understood = (value >> schedule.*field) && value.eof();
    });
    if (!understood) throw std::runtime_error("a schedule cannot have '" + word + "'");
  }
  std::ranges::sort(schedule.stages, {}, &Stage::name);
  check({schedule.vector, schedule.unroll, kLargestTile}, text);
  check(schedule.loops(), text);
  for (const Stage &stage : schedule.stages) check(stage.loops, text);
  return schedule;
}

std::string Schedule::text() const {
  std::ostringstream words;
  for_each_field([&](const char *name, auto field) {
    if (this->*field != Schedule{}.*field)
      words << (words.view().empty() ? "" : " ") << name << "=" << this->*field;
  });
  for (const auto &[name, loops, consumer] : stages) {
    words << " " << name << "=" << loops.vector << "x" << loops.unroll << "@" << loops.tile
          << (consumer.empty() ? "" : ":") << consumer;
  }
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
