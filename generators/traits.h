#pragma once

#include <vector>

namespace sluice {

// What a generator tells the schedules about its operands.
struct OpTraits {
  // Column strides of a layout other than dense that deserves kernels of its own, if there is one.
  std::vector<int> special_strides;
  // The last output is a term of a sum, which the kernel adds to that operand rather than storing.
  bool sums_last_output = false;
  bool is_gradient =
      false;  // it has no fast form, and keeps about twice as many values in registers
  bool is_device_helper = false;  // it needs only f32 kernels, and none for CPUs
};

}  // namespace sluice
