#include <map>

#include "runtime/op.h"
#include "tuner/tunable.h"

namespace sluice::tuner {

std::vector<Tunable> tunable_ops() {
#define SLUICE_OP(op, ...) {#op, &ops::op},
  const std::map<std::string, const Op *> by_name{
#include "generators/ops.def"
  };
#undef SLUICE_OP
  std::vector<Tunable> all;
  for (const testing::Operation &operation : testing::operations()) {
    const Op *op = by_name.at(operation.generator);
    all.push_back({operation, op->index,
                   [op](size_t target) -> const CpuKernels & { return op->cpu_kernels[target]; }});
  }
  return all;
}

}  // namespace sluice::tuner
