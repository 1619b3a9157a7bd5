// Checks and times candidate kernels through the public API. tune.py drives it.
#include <unistd.h>

#include <iostream>

#include "bench/entry.h"
#include "bench/implementation.h"
#include "bench/tune/contract.h"

namespace sluice::bench {
namespace {

constexpr const char *kUsage =
    "usage: sluice_probe SECONDS describe TARGET\n"
    "       sluice_probe SECONDS check TARGET OP OPERATION CANDIDATE\n"
    "       sluice_probe SECONDS time TARGET OP CANDIDATE... -- ARGUMENTS OF THE HARNESS\n"
    "It is killed after SECONDS.";

int time_candidates(const std::string &target, const std::string &op, std::span<char *> args) {
  const auto end = std::ranges::find(args, std::string("--"));
  for (auto spec = args.begin(); spec != end; ++spec) {
    const auto candidate = std::make_shared<Candidate>(target, op, *spec);
    const auto prepare = [candidate](const Workload &work) -> Runner {
      return [&work, candidate](int64_t times) {
        const sluice_context *context = candidate->install(*work.cell.type);
        for (int64_t i = 0; i < times; ++i) check(work.cell.op.call(context, work.views));
      };
    };
    implementations().push_back(
        {std::to_string(spec - args.begin()), [] { return ""; }, prepare, "any", false});
  }
  const int status = sluice_bench_main(static_cast<int>(args.end() - end), std::to_address(end));
  implementations().clear();
  return status;
}

int run(std::span<char *> args) {
  if (args.size() < 4) throw std::invalid_argument(kUsage);
  alarm(std::stoi(args[1]));
  const std::string command = args[2];
  const std::string target = args[3];
  testing::open_backend(target);
  if (command == "describe") {
    if (testing::is_gpu(target)) std::cout << testing::open_gpu(target).description();
    return 0;
  }
  if (args.size() < 7) throw std::invalid_argument(kUsage);
  if (command == "time") return time_candidates(target, args[4], args.subspan(5));
  Candidate candidate(target, args[4], args[6]);
  check_contract(target, testing::operation(args[5]), candidate);
  return 0;
}

}  // namespace
}  // namespace sluice::bench

int main(int argc, char **argv) {
  return sluice::bench::exit_status_of([&] { return sluice::bench::run({argv, argv + argc}); });
}
