// How the runtime finds a custom op's kernels.
#include <gtest/gtest.h>

#include <vector>

#include "runtime/cpu/features.h"
#include "runtime/custom_op.h"

namespace sluice {
namespace {

TEST(CustomOps, TakeTheirOwnTuningForThisCpu) {
  const size_t target = default_target().index();
  const auto tuning = [&](const char *name, CpuModel cpu) {
    return CpuTargetInfo{name, kCpuTargets[target].halide_target, 0, "", cpu};
  };
  const char *name = kCpuTargets[target].name;
  const std::array rows{tuning("other", this_cpu()), tuning(name, {}), tuning(name, {99, 1}),
                        tuning(name, this_cpu())};
  const std::array<CpuKernels, 4> table{};
  const auto first = [&](size_t count) {
    return CustomKernels{{.cpu_kernels = table.data()}, std::span(rows).first(count)};
  };
  const CustomKernels tuned = first(4);
  EXPECT_EQ(tuned.on_cpu(target), &table[3]);
  EXPECT_EQ(tuned.on_cpu(target), &table[3]) << "once it is remembered";
  EXPECT_EQ(first(3).on_cpu(target), &table[1]);

  sluice_context settings;
  Op bound{};
  EXPECT_EQ(first(1).bind(settings, bound), SLUICE_ERROR_UNKNOWN_TARGET);
}

TEST(CustomOps, KeepTheirPlacesInADeviceUntilItIsFull) {
  Device device;
  const std::vector<DeviceOp> ops(kMaxCustomOps + 1);
  int index = 0;
  for (int pass = 0; pass < 2; ++pass) {
    for (size_t i = 0; i < kMaxCustomOps; ++i) {
      ASSERT_EQ(device.adopt(ops[i], index), SLUICE_OK);
      EXPECT_EQ(index, kOpCount + i);
    }
    EXPECT_EQ(device.adopt(ops.back(), index), SLUICE_ERROR_TOO_MANY_OPS);
  }
}

}  // namespace
}  // namespace sluice
