// What a candidate must do before it may race.
#pragma once

#include <memory>
#include <vector>

#include "tuner/candidate.h"

namespace sluice::tuner {

class Contract {
 public:
  // The right bits are the library's own on a CPU. On a device, whose own kernels the probe lacks,
  // they are those of `untuned`.
  Contract(const Subject &subject, const Candidate &untuned);

  // Throws unless the candidate gives them, at every small size and in place, and touches nothing
  // else.
  void check(const Candidate &candidate) const;

 private:
  struct Trial {
    int64_t count;
    int over;  // the input under the first output, with the next under the second; -1 for none
  };

  void check_trial(const testing::Operation &op, const Trial &trial) const;

  std::unique_ptr<testing::Backend> backend_;
  testing::Operation op_;
  testing::ElementType type_;
  std::vector<testing::Bits> inputs_, expected_;
};

}  // namespace sluice::tuner
