// Making and finding statements in Halide's lowered code.
#pragma once

#include <Halide.h>

#include <functional>
#include <stdexcept>
#include <string>

namespace sluice {

inline Halide::Expr variable(const std::string &name) {
  return Halide::Internal::Variable::make(Halide::Int(32), name);
}

inline bool has_stride(const Halide::Expr &index, int stride) {
  const auto *ramp = index.as<Halide::Internal::Ramp>();
  return ramp != nullptr && Halide::Internal::is_const(ramp->stride, stride);
}

inline Halide::Internal::Stmt serial_loop(const std::string &name, const Halide::Expr &extent,
                                          const Halide::Internal::Stmt &body) {
  using namespace Halide::Internal;
  return For::make(name, 0, extent, ForType::Serial, Halide::Partition::Never,
                   Halide::DeviceAPI::None, body);
}

// Gives `body` an array of its own, in registers or on the stack.
inline Halide::Internal::Stmt with_local(const std::string &name, const Halide::Type &type,
                                         int count, const Halide::Internal::Stmt &body) {
  using namespace Halide::Internal;
  return Allocate::make(name, type, Halide::MemoryType::Register, {count}, const_true(),
                        Block::make(body, Free::make(name)));
}

// The whole of such an array, as one value.
inline Halide::Expr all_lanes(int lanes) {
  return lanes == 1 ? Halide::Expr(0) : Halide::Internal::Ramp::make(0, 1, lanes);
}
inline Halide::Expr load_local(const std::string &name, const Halide::Type &type) {
  using namespace Halide::Internal;
  return Load::make(type, name, all_lanes(type.lanes()), {}, {}, const_true(type.lanes()), {});
}
inline Halide::Internal::Stmt store_local(const std::string &name, const Halide::Expr &value) {
  using namespace Halide::Internal;
  const int lanes = value.type().lanes();
  return Store::make(name, value, all_lanes(lanes), {}, const_true(lanes), {});
}

// Returns what a pass made of `body`. If that is unchanged, the pass no longer recognises what
// Halide produces, and the kernel would silently be slow or wrong.
inline Halide::Internal::Stmt changed_by(const std::string &pass,
                                         const Halide::Internal::Stmt &body,
                                         const Halide::Internal::Stmt &result) {
  if (result.same_as(body)) throw std::runtime_error(pass + " found nothing to change");
  return result;
}

// Replaces the outermost statements of one kind, such as loops or stores, whose names end so.
// Throws if there is none.
template <typename Node>
Halide::Internal::Stmt replace_named(
    const Halide::Internal::Stmt &body, const std::string &suffix,
    const std::function<Halide::Internal::Stmt(const Node &)> &replace) {
  struct Search : Halide::Internal::IRMutator {
    std::string suffix;
    std::function<Halide::Internal::Stmt(const Node &)> replace;
    using IRMutator::visit;
    Halide::Internal::Stmt visit(const Node *node) override {
      return node->name.ends_with(suffix) ? replace(*node) : IRMutator::visit(node);
    }
  } search;
  search.suffix = suffix;
  search.replace = replace;
  return changed_by("the search for " + suffix, body, search.mutate(body));
}

}  // namespace sluice
