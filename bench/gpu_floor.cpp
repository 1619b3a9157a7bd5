// A device-to-device copy that moves as many bytes as the operation does.
#include "bench/implementation.h"

namespace sluice::bench {
namespace {

Runner prepare(const Workload &work) {
  size_t bytes = 0;
  for (int k = 0; k < work.cell.op.operands(); ++k) bytes += work.bytes(k) / 2;
  return repeating(
      [gpu = work.gpu, bytes, from = work.gpu->allocate(bytes), to = work.gpu->allocate(bytes)] {
        gpu->enqueue_copy(to.get(), from.get(), bytes);
      });
}

const RegisterImplementation kCopy([] {
  return Implementation{"floor", [] { return "device-to-device copy"; }, prepare, "gpu", false};
});

}  // namespace
}  // namespace sluice::bench
