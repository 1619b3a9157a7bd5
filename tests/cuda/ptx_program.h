// Just enough PTX to run the generated kernels on the host. It checks their logic and their
// accesses; it says nothing of ptxas, of a real driver or of speed.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace sluice::testing {

struct PtxInstruction;

struct PtxThread {
  std::vector<uint64_t> registers;  // constants live here too
  size_t next = 0;
  std::array<std::byte, 1024> shared{};  // the block's; its one variable is at address 0
  bool passes_barrier = false, is_waiting = false;
  std::function<void(uint64_t address, size_t bytes)> check_access;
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

  std::map<std::string, int> slots_;
  std::vector<uint64_t> initial_;
  std::vector<PtxInstruction> code_;
};

}  // namespace sluice::testing
