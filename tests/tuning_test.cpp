// The choice among a target's tunings, and that no choice changes a result.
#include <cmath>
#include <deque>

#include "runtime/cpu/features.h"
#include "runtime/cpu/microarchitecture.h"
#include "runtime/cpu/targets.h"
#include "tests/backend_test.h"

namespace sluice::testing {
namespace {

constexpr CpuModel kMilan{25, 1};
constexpr CpuModel kVermeer{25, 0x21};
constexpr CpuModel kGenoa{25, 0x11};
constexpr CpuModel kTurin{26, 2};
constexpr CpuModel kUnknown{99, 1};

std::string tuning_of(const Context &context) {
  const char *name = nullptr;
  check(sluice_context_tuning(context.get(), &name));
  return name;
}

TEST(Tunings, ACpuGetsItsOwnOrElseTheDefault) {
  const auto tunings = std::to_array<CpuTargetInfo>({{.name = "wide"},
                                                     {.name = "wide", .measured_on = kMilan},
                                                     {.name = "wide", .measured_on = kUnknown},
                                                     {.name = "narrow"},
                                                     {.name = "narrow", .measured_on = kTurin}});
  EXPECT_EQ(tuning_for(kMilan, tunings), 1);
  EXPECT_EQ(tuning_for(kVermeer, tunings), 1);
  EXPECT_EQ(tuning_for(kUnknown, tunings), 2);
  EXPECT_EQ(tuning_for(kGenoa, tunings), 0);
  EXPECT_EQ(tuning_for({99, 2}, tunings), 0);
  EXPECT_EQ(tuning_for(kTurin, tunings), 0);
}

TEST(Tunings, TheDefaultComesFirstOnTheCpuThatItWasMeasuredOn) {
  const auto tunings = std::to_array<CpuTargetInfo>({{.name = "wide", .measured_on = kVermeer},
                                                     {.name = "wide", .measured_on = kMilan},
                                                     {.name = "wide", .measured_on = kTurin}});
  EXPECT_EQ(tuning_for(kMilan, tunings), 0);
  EXPECT_EQ(tuning_for(kTurin, tunings), 2);
}

TEST(Tunings, ATargetsNameGivesThisCpusTuning) {
  for (const std::string &target : cpu_target_names()) {
    const Context context;
    if (is_absent(sluice_context_set_target(context.get(), target.c_str()))) continue;
    std::vector<std::string> preferred;
    for (const CpuTargetInfo &row : kCpuTargets) {
      if (row.name == target && are_alike(row.measured_on, this_cpu()))
        preferred.emplace_back(row.tuning);
    }
    preferred.emplace_back(std::ranges::find(kCpuTargets, target, &CpuTargetInfo::name)->tuning);
    EXPECT_EQ(tuning_of(context), preferred.front());
  }
  EXPECT_EQ(sluice_context_tuning(nullptr, nullptr), SLUICE_ERROR_NULL_POINTER);
}

class EachTuning : public BackendTest {
 protected:
  // The target's, with the default first.
  static std::vector<std::string> tunings() {
    std::vector<std::string> names;
    for (size_t i = 0; const char *name = sluice_tuning_name(i); ++i) {
      if (std::string(name).starts_with(std::get<0>(GetParam()) + "-")) names.emplace_back(name);
    }
    return names;
  }

  // With the first output over the first input, which also rules out streaming.
  Bits first_output_in_place(Backend &tuned, const Operation &op, const std::vector<Bits> &inputs) {
    const int64_t count = std::ssize(inputs[0]);
    std::deque<Buffer> buffers;
    std::vector<View> views;
    for (int k = 0; k < op.operands(); ++k) {
      views.push_back(View::row(buffers.emplace_back(type, count)));
      for (int64_t i = 0; k < op.inputs && i < count; ++i) buffers[k].set(i, inputs[k][i]);
    }
    views[op.inputs] = views[0];
    check(tuned.run(op, views));
    Bits output(count);
    for (int64_t i = 0; i < count; ++i) output[i] = buffers[0].get(i);
    return output;
  }

  [[nodiscard]] bool are_same(const Bits &some, const Bits &others) const {
    return std::ranges::equal(some, others, [&](uint32_t one, uint32_t other) {
      return one == other || (std::isnan(type.decode(one)) && std::isnan(type.decode(other)));
    });
  }
};

TEST_P(EachTuning, CanBeForcedByName) {
  for (const std::string &name : tunings()) {
    Context context;
    context.set_target(name.c_str());
    EXPECT_EQ(tuning_of(context), name);
    EXPECT_EQ(target(context), std::get<0>(GetParam()));
  }
}

// The other suites run on this CPU's tuning.
TEST_P(EachTuning, GivesTheSameBitsInEverySizeClass) {
  struct Size {
    int64_t count;
    size_t streaming_threshold;
  };
  for (const Operation &op : operations()) {
    const int64_t medium = kMediumBytes / type.size / op.outputs + 389;
    for (const auto [count, threshold] : {Size{4485, SIZE_MAX}, {medium, SIZE_MAX}, {4485, 0}}) {
      std::vector<Bits> inputs(op.inputs);
      for (Bits &input : inputs) {
        input = random_values(type, 4485, 0.002, random);
        while (std::ssize(input) < count) input.push_back(input[input.size() - 4485]);
      }
      const std::vector<Bits> expected = backend->evaluate(op, type, inputs);
      for (const std::string &name : tunings()) {
        SCOPED_TRACE(name + " " + op.name + " " + std::to_string(count));
        const std::unique_ptr<Backend> tuned = open_backend(name);
        check(sluice_context_set_streaming_threshold(tuned->context(), threshold));
        const std::vector<Bits> actual = tuned->evaluate(op, type, inputs);
        for (int k = 0; k < op.outputs; ++k) EXPECT_TRUE(are_same(actual[k], expected[k]));
        EXPECT_TRUE(are_same(first_output_in_place(*tuned, op, inputs), expected[0]));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EachTuning, every_type_on(cpu_target_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
