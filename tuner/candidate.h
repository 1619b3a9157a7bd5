// One candidate kernel, loaded from a file into a context of its own.
#pragma once

#include <istream>
#include <string>

#include "testbed/backend.h"
#include "tuner/tunable.h"

namespace sluice::tuner {

// The dense kernel that is being tuned.
struct Subject {
  std::string target;
  Tunable op;
  const testing::ElementType &type;
};

class Candidate {
 public:
  // `entry` is the line that `sluice_generate candidates` printed for it, and then the path of a
  // shared library or of a device's source.
  Candidate(const Subject &subject, const std::string &entry);
  Candidate(const Candidate &) = delete;
  Candidate &operator=(const Candidate &) = delete;

  // Its dense calls of the subject's op and type run the candidate. It serves for no other op.
  [[nodiscard]] const sluice_context *context() const { return context_.get(); }

 private:
  void load_on_cpu(const Subject &subject, std::istream &entry);
  void load_on_device(const Subject &subject, std::istream &entry);

  std::string symbol_;
  CpuKernels kernels_{};
  Context context_;
};

}  // namespace sluice::tuner
