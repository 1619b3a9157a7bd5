#include "bench/implementation.h"

namespace sluice::bench {
namespace {

const RegisterImplementation kSluice([] {
  return Implementation{"sluice", [] { return std::string(target()); },
                        [](const Workload &work) -> Runner {
                          return [&work] { check(work.cell.op->call(nullptr, work.views)); };
                        }};
});

}  // namespace
}  // namespace sluice::bench
