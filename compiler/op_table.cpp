#include "compiler/op_table.h"

#include <algorithm>
#include <stdexcept>

namespace sluice {
namespace {

const OpType kF32{"f32", Element::f32, 0};
const OpType kF16{"f16", Element::f16, 1};
const OpType kBF16{"bf16", Element::bf16, 2};
const OpType kFast{"f32_fast", Element::f32, kFastF32};
const std::vector<OpType> kOnlyF32{kF32};
const std::vector<OpType> kF32AndFast{kF32, kFast};
const std::vector<OpType> kFloats{kF32, kF16, kBF16};
const std::vector<OpType> kFloatsAndFast{kF32, kF16, kBF16, kFast};
const std::vector<OpType> kBytes{{"byte", Element::byte, 0}};

const OpLayout kDenseLayout{"dense", {}};
const OpLayout kInterleaved{"interleaved",
                            {{"gate", 2}, {"up", 2}, {"gradients.0", 2}, {"gradients.1", 2}}};
const OpLayout kBetaByRow{"beta_by_row", {{"beta", 0}}};

template <typename Named>
const Named &named(const std::vector<Named> &all, const std::string &name, const char *what) {
  const auto found = std::ranges::find(all, name, &Named::name);
  if (found != all.end()) return *found;
  std::string known;
  for (const Named &other : all) known += " " + other.name;
  throw std::runtime_error(std::string("unknown ") + what + " " + name + ": use one of" + known);
}

std::vector<OpEntry> registered_ops() {
#define SLUICE_OP(name, kind, back_ends, types, ...) \
  {#name, OpKind::kind, BackEnds::back_ends, types, {kDenseLayout, __VA_ARGS__}},
  std::vector<OpEntry> ops{
#include "generators/ops.def"
  };
#undef SLUICE_OP
  std::vector<std::string> unlisted = Halide::Internal::GeneratorRegistry::enumerate();
  std::erase_if(ops, [&](const OpEntry &op) { return std::erase(unlisted, op.name) == 0; });
  for (const std::string &name : unlisted) {
    ops.push_back(
        {name, OpKind::elementwise, BackEnds::everywhere, kFloatsAndFast, {kDenseLayout}, true});
  }
  return ops;
}

}  // namespace

int OpLayout::stride_of(const std::string &operand) const {
  if (operand == "weights") return 0;
  const auto found = std::ranges::find(strides, operand, &std::pair<std::string, int>::first);
  return found == strides.end() ? 1 : found->second;
}

const OpType &OpEntry::type_named(const std::string &type) const {
  return named(types, type, "type");
}

const std::vector<OpEntry> &op_table() {
  static const std::vector<OpEntry> table = registered_ops();
  return table;
}

const OpEntry &op_named(const std::string &name) { return named(op_table(), name, "op"); }

}  // namespace sluice
