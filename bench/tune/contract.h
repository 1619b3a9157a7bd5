#pragma once

#include "bench/tune/candidate.h"

namespace sluice::bench {

// Throws unless the candidate gives the built-in kernels' bits, at every small size and in place,
// and touches nothing else.
void check_contract(const std::string &target, const testing::Operation &op, Candidate &candidate);

}  // namespace sluice::bench
