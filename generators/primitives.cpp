#include "generators/primitives.h"

#include <string>
#include <string_view>

namespace sluice {
namespace {

using Halide::Float;
using Halide::Internal::Call;

constexpr std::string_view kPrefix = "sluice_primitive_";

Primitive for_element(Primitive f32_form, Element element) {
  return static_cast<Primitive>(static_cast<int>(f32_form) + static_cast<int>(element));
}

}  // namespace

Halide::Type storage_type(Element element) {
  if (element == Element::f32) return Float(32);
  return Halide::UInt(element == Element::byte ? 8 : 16);
}

Expr primitive(Primitive which, const Halide::Type &type, const std::vector<Expr> &args) {
  const std::string name = std::string(kPrefix) + std::to_string(static_cast<int>(which));
  return Call::make(type, name, args, Call::PureExtern);
}

std::optional<Primitive> primitive_of(const Call *call) {
  if (!call->name.starts_with(kPrefix)) return std::nullopt;
  return static_cast<Primitive>(std::stoi(call->name.substr(kPrefix.size())));
}

Expr fma(const Expr &a, const Expr &b, const Expr &c) {
  return primitive(Primitive::fma, Float(32), {a, b, c});
}

Expr mul_add(const Expr &a, const Expr &b, const Expr &c) {
  return primitive(Primitive::mul_add, Float(32), {a, b, c});
}

Expr at_least(const Expr &value, const Expr &low) {
  return primitive(Primitive::at_least, Float(32), {value, low});
}

Expr at_most(const Expr &value, const Expr &high) {
  return primitive(Primitive::at_most, Float(32), {value, high});
}

Expr within(const Expr &value, const Expr &bound) {
  return at_most(at_least(value, bound * -1.0F), bound);
}

Expr midway(const Expr &value) { return primitive(Primitive::midway, Float(32), {value}); }

Expr widen(Element element, const Expr &stored) {
  return primitive(for_element(Primitive::widen_f32, element), Float(32), {stored});
}

Expr narrow(Element element, const Expr &value) {
  return primitive(for_element(Primitive::narrow_f32, element), storage_type(element), {value});
}

}  // namespace sluice
