// A candidate schedule's kernels for one op, loaded from a file.
#pragma once

#include <memory>
#include <string>

#include "runtime/op.h"
#include "testbed/backend.h"

namespace sluice::bench {

class Candidate {
 public:
  // `spec` is "VECTOR UNROLL PREFETCH STREAM BLOCK PATH". The file is a shared library, or else the
  // source for a device.
  Candidate(std::string target, const std::string &op, const std::string &spec);

  // A context whose dense calls of this type run the candidate, until another is installed.
  [[nodiscard]] sluice_context *install(const testing::ElementType &type);

 private:
  [[nodiscard]] Context create_device_context() const;

  std::string target_;
  const Op &op_;
  int vector_ = 0, unroll_ = 0, block_ = 0;
  bool streams_ = false;
  std::string path_;
  std::array<CpuKernel, kElementTypeCount> kernels_{};
  size_t target_index_ = 0;
  Context context_;
};

}  // namespace sluice::bench
