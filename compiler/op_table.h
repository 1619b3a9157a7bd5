// The ops whose generators are linked: those of generators/ops.def, or a user's own.
#pragma once

#include <string>
#include <vector>

#include "generators/primitives.h"
#include "runtime/kernel.h"

namespace sluice {

enum class BackEnds : uint8_t { everywhere, cpu, gpu };

struct OpType {
  std::string name;
  Element element;
  int slot;  // in the runtime's tables

  [[nodiscard]] bool is_fast() const { return slot == kFastF32; }
};

// The column strides of the operands that a layout names. Any others have stride 1, except the
// weights, of which a row has one.
struct OpLayout {
  std::string name;
  std::vector<std::pair<std::string, int>> strides;

  [[nodiscard]] int stride_of(const std::string &operand) const;
};

struct OpEntry {
  std::string name;
  OpKind kind;
  BackEnds back_ends;
  std::vector<OpType> types;
  std::vector<OpLayout> layouts;  // dense first
  bool is_custom = false;

  // Throws if the op has no such type.
  [[nodiscard]] const OpType &type_named(const std::string &type) const;
};

const std::vector<OpEntry> &op_table();
// Throws if there is none.
const OpEntry &op_named(const std::string &name);

}  // namespace sluice
