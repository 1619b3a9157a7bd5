// OpenCL 1.2, without any extension.
#include "compiler/lowering/statements.h"
#include "compiler/opencl_module.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

Expr call(const Type &type, const std::string &name, const Exprs &args) {
  return Call::make(type.with_lanes(args[0].type().lanes()), name, args, Call::PureExtern);
}

// OpenCL's divide may be 2.5 ULP out, so its remainder corrects it.
Expr refined_quotient(const Expr &a, const Expr &b) {
  const Expr estimate = a / b;
  const Expr excess = call(Float(32), "fma", {b, estimate, a * -1.0F});
  const Expr refined =
      call(Float(32), "fma", {excess * -1.0F, call(Float(32), "native_recip", {b}), estimate});
  return select(abs(refined) < Float(32).max(), refined, estimate);
}

Expr select_opencl(Bridge &bridge, Primitive which, const Exprs &args) {
  const int lanes = args[0].type().lanes();
  const std::string width = lanes == 1 ? "" : std::to_string(lanes);
  switch (which) {
    case Primitive::fma: return call(Float(32), "fma", args);
    case Primitive::mul_add: return call(Float(32), "mul_add", args);
    case Primitive::quotient: return refined_quotient(args[0], args[1]);
    case Primitive::shared_maximum:
    case Primitive::shared_sum:
      // Not pure, so that nothing moves it into a branch that only some work-items take.
      return Call::make(args[0].type(), name_of(which), {args[0], variable("col_threads")},
                        Call::Extern);
    case Primitive::lookup:
      return per_register(1, args,
                          [](const Exprs &index) { return call(UInt(8), "look_up", index); });
    case Primitive::widen_f16: return call(Float(32), "widen_half" + width, args);
    case Primitive::narrow_f16: return call(UInt(16), "narrow_half" + width, args);
    case Primitive::narrow_bf16: {
      // A GPU's NaN has every payload bit set, which rounding would carry into the sign.
      const Expr bits = reinterpret(UInt(32, lanes), args[0]);
      const Expr clean =
          select((bits & 0x7fffffff) > 0x7f800000, make_const(bits.type(), 0x7fc00000), bits);
      return select_portable(bridge, which, {reinterpret(args[0].type(), clean)});
    }
    default: return {};
  }
}

ThreadSchedule threads(OpKind kind, Element element, DeviceVariant variant) {
  if (variant == kStrided) return {1, 1, kOpenClBlockThreads, 1};
  if (variant >= kWideOnCpu) return {kOpenClCpuLanes, 1, 512, 1};
  // Halide would read fewer than eight values in parts, to pair their FP4 codes.
  const int vector =
      has_groups(kind) ? 8
                       : std::min(kOpenClCpuLanes / 2, kWideBytes / storage_type(element).bytes());
  return wide_threads(element, {.vector = vector, .block = kOpenClBlockThreads});
}

std::vector<Selector> selectors(Element /*element*/) {
  return {select_opencl, select_shared_reciprocal(select_portable), select_portable};
}

DeviceTarget describe() {
  return {.name = "opencl",
          .halide = Target("x86-64-linux"),
          .runs_on_cpus = true,
          .branches_on_range = false,
          // The accuracy of native_exp2 is left to the device.
          .method = [](Element) { return Method{}; },
          .selectors = selectors,
          .threads = threads,
          .write = write_opencl_module};
}

const RegisterDeviceTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
