// Checks and times candidate kernels through the public API. tune.py drives it.
#include <unistd.h>

#include <iostream>

#include "bench/entry.h"
#include "bench/implementation.h"
#include "runtime/cpu/features.h"
#include "runtime/cpu/microarchitecture.h"
#include "tuner/contract.h"

namespace sluice::tuner {
namespace {

using Arguments = std::span<char *>;

constexpr const char *kUsage =
    "usage: sluice_probe ops\n"
    "       sluice_probe describe TARGET\n"
    "       sluice_probe name FAMILY MODEL\n"
    "       sluice_probe check TARGET OP TYPE UNTUNED CANDIDATE...\n"
    "       sluice_probe time TARGET OP TYPE CANDIDATE... -- ARGUMENTS OF THE HARNESS";

// A candidate that hangs must not hold up the tuner.
constexpr unsigned kMostSeconds = 120;

// Prints a GPU's name, or the CPU's family and model.
void describe(const std::string &target) {
  testing::open_backend(target);
  if (testing::is_gpu(target)) {
    std::cout << testing::open_gpu(target).description();
  } else {
    std::cout << this_cpu().family << " " << this_cpu().model;
  }
}

// CPUs have one name if the library takes them to be alike.
void print_name(CpuModel cpu) {
  if (const char *name = microarchitecture_of(cpu)) {
    std::cout << name;
  } else {
    std::cout << "family" << cpu.family << "_model" << cpu.model;
  }
}

Tunable tunable_named(const std::string &generator) {
  for (const Tunable &op : tunable_ops()) {
    if (op.operation.generator == generator) return op;
  }
  throw std::invalid_argument("there is no op " + generator + " to tune");
}

void check_candidates(const Subject &subject, Arguments args) {
  const Contract contract(subject, Candidate(subject, args[0]));
  for (const char *entry : args.subspan(1)) contract.check(Candidate(subject, entry));
}

int time_candidates(const Subject &subject, Arguments args) {
  testing::added_operations().push_back(subject.op.operation);  // for the cells that name it
  const auto end = std::ranges::find(args, std::string("--"));
  for (auto entry = args.begin(); entry != end; ++entry) {
    const auto candidate = std::make_shared<Candidate>(subject, *entry);
    const auto prepare = [candidate](const bench::Workload &work) {
      return bench::repeating([&work, context = candidate->context()] {
        check(work.cell.op.call(context, work.views));
      });
    };
    bench::implementations().push_back(
        {std::to_string(entry - args.begin()), [] { return ""; }, prepare, "any", false});
  }
  const int status = sluice_bench_main(static_cast<int>(args.end() - end), std::to_address(end));
  bench::implementations().clear();
  return status;
}

int run(Arguments args) {
  alarm(kMostSeconds);
  const auto is = [&](const std::string &command, size_t arguments) {
    return args.size() > arguments && args[0] == command;
  };
  const auto subject = [&] {
    return Subject{args[1], tunable_named(args[2]), testing::element_type(args[3])};
  };
  const auto number = [&](size_t index) { return static_cast<uint32_t>(std::stoul(args[index])); };
  if (is("time", 5)) return time_candidates(subject(), args.subspan(4));
  if (is("check", 5)) {
    check_candidates(subject(), args.subspan(4));
  } else if (is("ops", 0)) {
    for (const Tunable &op : tunable_ops()) std::cout << op.operation.generator << "\n";
  } else if (is("describe", 1)) {
    describe(args[1]);
  } else if (is("name", 2)) {
    print_name({number(1), number(2)});
  } else {
    throw std::invalid_argument(kUsage);
  }
  return 0;
}

}  // namespace
}  // namespace sluice::tuner

int main(int argc, char **argv) {
  return sluice::bench::exit_status_of([&] { return sluice::tuner::run({argv + 1, argv + argc}); });
}
