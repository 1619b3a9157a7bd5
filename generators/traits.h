#pragma once

#include <vector>

#include "generators/primitives.h"

namespace sluice {

// Classes of op, by how many values they keep in registers.
enum Weight : uint8_t { kPlain, kGeneral, kGradient, kGeneralGradient, kWeightCount };

// What a generator tells the schedules about its operands.
struct OpTraits {
  std::vector<Element> elements{Element::f32, Element::f16, Element::bf16};
  // Column strides of a layout other than dense that deserves kernels of its own, if there is one.
  std::vector<int> special_strides;
  bool on_cpus = true, on_devices = true;
  bool has_fast_form = false;
  Weight weight = kPlain;
  bool may_stream = true;
  // The last output is a term of a sum, which the kernel adds to that operand rather than storing.
  bool sums_last_output = false;
  // It uses row_maximum, and its last output is the same throughout a row.
  bool reduces_rows = false;

  [[nodiscard]] bool interleaves() const { return special_strides.at(0) == 2; }
  [[nodiscard]] bool looks_up() const { return elements[0] == Element::byte; }
};

}  // namespace sluice
