#include "generators/primitives.h"

#include <bit>
#include <map>

namespace sluice {
namespace {

using Halide::Float;
using Halide::Internal::Call;

#define SLUICE_NAMED(name) {Primitive::name, "sluice_" #name},
const std::map<Primitive, std::string> kNames{SLUICE_PRIMITIVES(SLUICE_NAMED)};
#undef SLUICE_NAMED

}  // namespace

Halide::Type storage_type(Element element) {
  if (element == Element::f32) return Float(32);
  return Halide::UInt(element == Element::byte ? 8 : 16);
}

std::string name_of(Primitive which) { return kNames.at(which); }

Expr primitive(Primitive which, const Halide::Type &type, const std::vector<Expr> &args) {
  return Call::make(type, name_of(which), args, Call::PureExtern);
}

std::optional<Primitive> primitive_of(const Expr &expr) {
  const auto *call = expr.as<Call>();
  if (call == nullptr || call->call_type != Call::PureExtern) return std::nullopt;
  for (const auto &[which, name] : kNames) {
    if (call->name == name) return which;
  }
  return std::nullopt;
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

Expr widen(Element element, const Expr &stored) {
  static const std::map<Element, Primitive> widenings{{Element::f32, Primitive::widen_f32},
                                                      {Element::f16, Primitive::widen_f16},
                                                      {Element::bf16, Primitive::widen_bf16}};
  return primitive(widenings.at(element), Float(32), {stored});
}

Expr narrow(Element element, const Expr &value) {
  static const std::map<Element, Primitive> narrowings{{Element::f32, Primitive::narrow_f32},
                                                       {Element::f16, Primitive::narrow_f16},
                                                       {Element::bf16, Primitive::narrow_bf16},
                                                       {Element::byte, Primitive::narrow_byte}};
  return primitive(narrowings.at(element), storage_type(element), {value});
}

// Averaging a subnormal with `smallest` moves it to the binade below that, where its mantissa is
// the one that is wanted. Unsigned, because arithmetic may give a NaN either sign.
Expr rebiased_bits(const Expr &size, float smallest) {
  using Halide::reinterpret;
  const Expr spread = mul_add(size, 0.5F, smallest / 2);
  return max(reinterpret<uint32_t>(size), reinterpret<uint32_t>(spread)) -
         std::bit_cast<int>(smallest / 2);
}

Expr magnitude(const Expr &value) { return Halide::reinterpret<float>(magnitude_bits(value)); }

Expr with_plain_nan(const Expr &value) {
  using Halide::reinterpret;
  return reinterpret<float>(
      select(kExponentMask < magnitude_bits(value), 0x7fc00000, reinterpret<int32_t>(value)));
}

Expr magnitude_bits(const Expr &stored) {
  const Halide::Type bits = Halide::Int(stored.type().bits(), stored.type().lanes());
  return Halide::reinterpret(bits, stored) & bits.max();
}

}  // namespace sluice
