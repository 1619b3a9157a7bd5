#include "bench/implementation.h"

namespace sluice::bench {
namespace {

std::string describe() {
  const std::string &name = measured_target();
  return testing::is_gpu(name) ? name + " on " + testing::open_gpu(name).description() : name;
}

Runner prepare(const Workload &work) {
  const std::shared_ptr backend = testing::open_backend(measured_target());
  return repeating([&work, backend, context = backend->context()] {
    check(work.cell.op->call(context, work.views));
  });
}

const RegisterImplementation kSluice([] {
  return Implementation{"sluice", describe, prepare, "any"};
});

}  // namespace
}  // namespace sluice::bench
