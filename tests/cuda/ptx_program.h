// Just enough PTX to run the generated kernels on the host. It checks their logic and their
// accesses; it says nothing of ptxas, of a real driver or of speed.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace sluice::testing {

struct PtxInstruction;

// What the threads of a block share.
struct PtxBlock {
  std::array<std::byte, 1024> shared{};  // its one variable is at address 0
  std::function<void(uint64_t address, size_t bytes)> check_access;
};

struct PtxThread {
  enum State : uint8_t { kRunning, kAtShuffle, kAtBarrier, kDone };

  std::vector<uint64_t> registers;  // constants live here too
  PtxBlock *block;
  size_t next = 0;
  State state = kRunning;
};

struct PtxInstruction {
  using Action = std::function<void(PtxThread &, const PtxInstruction &)>;

  Action action;
  int guard = -1;  // a predicate register
  bool guard_negated = false;
  std::vector<int> targets, sources;  // registers
  int64_t offset = 0;                 // of an address
};

// The action for an opcode such as fma.rn.f32. Throws for one that it does not know.
PtxInstruction::Action ptx_action(const std::string &opcode, const PtxInstruction &operands);

class PtxKernel {
 public:
  PtxKernel(const std::string &module, const std::string &name);

  void run(const void *argument, std::array<unsigned, 3> blocks, std::array<unsigned, 2> threads,
           const std::function<void(uint64_t, size_t)> &check_access) const;

 private:
  void parse(const std::string &line);
  int slot(const std::string &operand);
  void run_thread(PtxThread &thread) const;
  void run_together(std::span<PtxThread> threads) const;
  [[nodiscard]] bool shuffle(std::span<PtxThread> warp) const;

  std::map<std::string, int> slots_;
  std::vector<uint64_t> initial_;
  std::vector<PtxInstruction> code_;
  bool cooperates_ = false;  // it has a barrier or a shuffle
};

}  // namespace sluice::testing
