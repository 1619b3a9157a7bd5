#include "tests/cuda/ptx_program.h"

#include <algorithm>
#include <regex>
#include <sstream>
#include <stdexcept>

namespace sluice::testing {
namespace {

// The first slots: the argument's address, then these.
constexpr std::array kIndexRegisters{"%ctaid.x", "%ctaid.y", "%ntid.x", "%ntid.y",
                                     "%tid.x",   "%tid.y",   "%ctaid.z"};

constexpr size_t kWarp = 32;

}  // namespace

PtxKernel::PtxKernel(const std::string &module, const std::string &name) {
  const size_t entry = module.find(".entry " + name + "(");
  if (entry == std::string::npos) throw std::out_of_range("no kernel " + name);
  const size_t body = module.find("\n{", entry);
  slot(name + "_param_0");
  for (const char *index : kIndexRegisters) slot(index);
  std::istringstream lines(module.substr(body + 2, module.find("\n}", body) - body - 2));
  for (std::string line; std::getline(lines, line);) parse(line);
}

int PtxKernel::slot(const std::string &operand) {
  const auto [entry, is_new] = slots_.try_emplace(operand, initial_.size());
  if (!is_new) return entry->second;
  uint64_t value = 0;
  if (operand.starts_with("0f") || operand.starts_with("0d")) {
    value = std::stoull(operand.substr(2), nullptr, 16);
  } else if (operand[0] == '-' || std::isdigit(operand[0]) != 0) {
    value = std::stoull(operand, nullptr, 0);
  }
  initial_.push_back(value);
  return entry->second;
}

void PtxKernel::parse(const std::string &line) {
  static const std::regex label(R"((\$\w+):.*)");
  static const std::regex statement(R"((?:@(!?)(%\w+)\s+)?([a-z][\w.]*)\s*([^;]*);)");
  static const std::regex operand(R"([%$\w.-]+|\+-?\d+|[{}])");
  std::smatch parts;
  if (std::regex_match(line, parts, label)) {
    const int at = slot(parts[1]);
    initial_[at] = code_.size();
    return;
  }
  static const std::regex ignored(R"(//.*|\.(reg|pragma|shared )[^;]*;)");
  const std::string text = std::regex_replace(line, ignored, "");
  if (!std::regex_search(text, parts, statement)) return;

  PtxInstruction instruction;
  if (parts[2].matched) instruction.guard = slot(parts[2]);
  instruction.guard_negated = parts[1].length() > 0;
  // The first operand, or group of them in braces, is the target.
  bool in_group = false;
  for (std::sregex_iterator next(parts[4].first, parts[4].second, operand), end; next != end;
       ++next) {
    const std::string word = next->str();
    const bool is_target = instruction.targets.empty() || (in_group && instruction.sources.empty());
    if (word == "{" || word == "}") {
      in_group = word == "{" && instruction.targets.empty();
    } else if (word[0] == '+') {
      instruction.offset = std::stoll(word.substr(1));
    } else {
      (is_target ? instruction.targets : instruction.sources).push_back(slot(word));
    }
  }
  instruction.action = ptx_action(parts[3], instruction);
  code_.push_back(instruction);
  cooperates_ |= parts[3].str().starts_with("bar") || parts[3].str().starts_with("shfl");
}

void PtxKernel::run(const void *argument, std::array<unsigned, 3> blocks,
                    std::array<unsigned, 2> threads,
                    const std::function<void(uint64_t, size_t)> &check_access) const {
  PtxBlock shared{.check_access = check_access};
  const unsigned count = threads[0] * threads[1];
  // Threads that never wait for each other can take turns with one set of registers.
  std::vector<PtxThread> pool(cooperates_ ? count : 1, {initial_, &shared});
  // Backwards, so that nothing can come to rely on the order of threads.
  for (uint64_t block = uint64_t{blocks[0]} * blocks[1] * blocks[2]; block-- > 0;) {
    shared.shared.fill(std::byte{0x7f});
    for (unsigned index = count; index-- > 0;) {
      PtxThread &thread = pool[cooperates_ ? index : 0];
      const std::array<uint64_t, 8> firsts{reinterpret_cast<uintptr_t>(argument),
                                           block % blocks[0],
                                           block / blocks[0] % blocks[1],
                                           threads[0],
                                           threads[1],
                                           index % threads[0],
                                           index / threads[0],
                                           block / blocks[0] / blocks[1]};
      std::ranges::copy(firsts, thread.registers.begin());
      thread.next = 0;
      run_thread(thread);
    }
    if (cooperates_) run_together(pool);
  }
}

// Takes threads that have each run as far as they can alone to their end.
void PtxKernel::run_together(std::span<PtxThread> threads) const {
  if (threads.size() % kWarp != 0) throw std::runtime_error("a block is not whole warps");
  while (true) {
    for (size_t first = threads.size(); first > 0; first -= kWarp) {
      const std::span<PtxThread> warp = threads.subspan(first - kWarp, kWarp);
      while (shuffle(warp)) {
        for (PtxThread &thread : warp) run_thread(thread);
      }
    }
    const auto waiting = std::ranges::count(threads, PtxThread::kAtBarrier, &PtxThread::state);
    if (waiting == 0) return;
    if (waiting != std::ssize(threads)) throw std::runtime_error("a thread missed a barrier");
    for (size_t index = threads.size(); index-- > 0;) run_thread(threads[index]);
  }
}

// Completes a butterfly shuffle of the whole warp. False if no thread waits for one.
bool PtxKernel::shuffle(std::span<PtxThread> warp) const {
  if (std::ranges::count(warp, PtxThread::kAtShuffle, &PtxThread::state) == 0) return false;
  for (const PtxThread &thread : warp) {
    if (thread.state != PtxThread::kAtShuffle || thread.next != warp[0].next)
      throw std::runtime_error("a thread missed a shuffle");
  }
  const PtxInstruction &in = code_[warp[0].next - 1];
  std::array<uint64_t, kWarp> taken{};
  for (size_t lane = 0; lane < kWarp; ++lane) {
    const auto source = [&](int i) {
      return static_cast<uint32_t>(warp[lane].registers[in.sources.at(i)]);
    };
    if (source(2) != kWarp - 1 || source(3) != UINT32_MAX)
      throw std::runtime_error("the stand-in only shuffles whole warps");
    taken[lane] = warp[lane ^ (source(1) % kWarp)].registers[in.sources[0]];
  }
  for (size_t lane = 0; lane < kWarp; ++lane) warp[lane].registers[in.targets[0]] = taken[lane];
  return true;
}

void PtxKernel::run_thread(PtxThread &thread) const {
  for (thread.state = PtxThread::kRunning; thread.state == PtxThread::kRunning;) {
    const PtxInstruction &instruction = code_.at(thread.next++);
    const int guard = instruction.guard;
    if (guard < 0 || ((thread.registers[guard] & 1) != 0) != instruction.guard_negated)
      instruction.action(thread, instruction);
  }
}

}  // namespace sluice::testing
