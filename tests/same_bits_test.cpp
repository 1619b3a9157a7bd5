// f32 results are the same on every target with a fused multiply-add and an IEEE divide. NEON is in
// another build, so `make test-emulated` compares its digest.
#include "tests/backend_test.h"
#include "tests/support/digest.h"

namespace sluice::testing {
namespace {

using SameBits = BackendTest;

TEST_P(SameBits, AsAvx2) {
  if (std::ranges::count(cpu_target_names(), "avx2") == 0) GTEST_SKIP() << "avx2 was not built";
  std::unique_ptr<Backend> avx2;
  open_or_skip("avx2", avx2);
  if (avx2 == nullptr) return;
  EXPECT_EQ(digest(*backend), digest(*avx2));
}

std::vector<std::string> matching_backends() {
  std::vector<std::string> names = backend_names();
  std::erase_if(names, [](const std::string &name) { return name != "avx512" && name != "cuda"; });
  return names;
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SameBits);
INSTANTIATE_TEST_SUITE_P(, SameBits, one_type_on("f32", matching_backends()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
