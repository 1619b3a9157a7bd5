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
}

void PtxKernel::run(const void *argument, std::array<unsigned, 3> blocks,
                    std::array<unsigned, 2> threads,
                    const std::function<void(uint64_t, size_t)> &check_access) const {
  PtxThread thread{.registers = initial_, .check_access = check_access};
  std::vector<uint64_t> &r = thread.registers;
  r[0] = reinterpret_cast<uintptr_t>(argument);
  // Backwards, so that nothing can come to rely on the order of threads.
  for (uint64_t block = uint64_t{blocks[0]} * blocks[1] * blocks[2]; block-- > 0;) {
    const auto run_block = [&] {
      for (unsigned index = threads[0] * threads[1]; index-- > 0;) {
        const std::array<uint64_t, 7> indices{block % blocks[0],
                                              block / blocks[0] % blocks[1],
                                              threads[0],
                                              threads[1],
                                              index % threads[0],
                                              index / threads[0],
                                              block / blocks[0] / blocks[1]};
        std::ranges::copy(indices, r.begin() + 1);
        run_thread(thread);
      }
    };
    // No kernel stores to global memory before its barrier, so the threads can simply start again.
    thread.shared.fill(std::byte{0x7f});
    thread.passes_barrier = thread.is_waiting = false;
    run_block();
    thread.passes_barrier = true;
    if (thread.is_waiting) run_block();
  }
}

void PtxKernel::run_thread(PtxThread &thread) const {
  for (thread.next = 0; thread.next < code_.size();) {
    const PtxInstruction &instruction = code_[thread.next++];
    const int guard = instruction.guard;
    if (guard < 0 || ((thread.registers[guard] & 1) != 0) != instruction.guard_negated)
      instruction.action(thread, instruction);
  }
}

}  // namespace sluice::testing
