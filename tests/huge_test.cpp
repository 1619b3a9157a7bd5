// Tensors past 2^31 elements, and sums of 10^8.
#include "tests/learnable_test.h"

namespace sluice::testing {
namespace {

using Huge = BackendTest;

// The splitting is the same for every CPU target, and baseline's kernels would take longest.
std::vector<std::string> quick_backends() {
  std::vector<std::string> names = backend_names();
  if (cpu_target_names().size() > 1) std::erase(names, "baseline");
  return names;
}

TEST_P(Huge, EveryPartIsComputedOnce) {
  if (std::getenv("SLUICE_TEST_EMULATED") != nullptr)
    GTEST_SKIP() << "it would take an emulator minutes";
  constexpr int64_t kCount = (int64_t{1} << 31) + 12345;
  std::vector<int64_t> probes{kCount - 1};
  for (int64_t i = 0; i < kCount; i += 1 << 26) {
    probes.insert(probes.end(), {i, i + 77, std::min(i + (1 << 26) - 1, kCount - 2)});
  }
  Buffer x(type, kCount);
  const Bits values = random_values(type, probes.size(), 0, random);
  for (size_t i = 0; i < probes.size(); ++i) x.set(probes[i], values[i]);
  try {
    ASSERT_EQ(backend->run(silu(), {View::row(x), View::row(x)}), SLUICE_OK);
  } catch (const std::bad_alloc &) {
    GTEST_SKIP() << "the device cannot hold a buffer of 4 GiB";
  }
  const Bits expected = backend->evaluate(silu(), type, {values})[0];
  for (size_t i = 0; i < probes.size(); ++i) EXPECT_EQ(x.get(probes[i]), expected[i]) << probes[i];
}

TEST_P(Huge, TheGradientOfBetaKeepsItsAccuracy) {
  if (std::getenv("SLUICE_TEST_EMULATED") != nullptr)
    GTEST_SKIP() << "it would take an emulator minutes";
  for (const LearnableShape &shape :
       {LearnableShape{1, 100'000'000, 1, 1}, LearnableShape{12'500'000, 8, 1, 8}}) {
    LearnableCall call(*backend, type, shape, random);
    // Terms of one sign, so that nothing cancels and every rounding counts.
    for (int64_t i = 0; i < call.dy.count; ++i) call.dy.set(i, call.dy.get(i) & 0x7fff);
    ASSERT_EQ(call.backward(), SLUICE_OK);
    call.expect_accurate_dbeta();
  }
}

// One type is enough, as the splitting is shared, and it keeps the test to 4 GiB.
INSTANTIATE_TEST_SUITE_P(, Huge, one_type_on("bf16", quick_backends()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
