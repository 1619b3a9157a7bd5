// OpenCL 1.2, without any extension.
#include <regex>
#include <sstream>

#include "compiler/device_target.h"
#include "compiler/lowering/entry_point.h"
#include "compiler/lowering/instructions.h"
#include "compiler/lowering/range_branches.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

constexpr int kCpuLanes = 16;

// vload_half and vstore_half are core OpenCL, but only work through pointers.
constexpr const char *kHalfConversions = R"(
#define HALF_CONVERSIONS(n) \
  static float##n widen_half##n(ushort##n v) { return vload_half##n(0, (const half *)&v); } \
  static ushort##n narrow_half##n(float##n v) { ushort##n r; vstore_half##n##_rte(v, 0, (half *)&r); return r; }
HALF_CONVERSIONS() HALF_CONVERSIONS(2) HALF_CONVERSIONS(4) HALF_CONVERSIONS(8) HALF_CONVERSIONS(16)
)";

// `shared` is local memory with a word for each work-item, which holds a lookup table or a maximum.
constexpr const char *kLocalMemory = R"(
#define SHARED_WORDS 128
#define ROW_START (get_local_id(1) * get_local_size(0))
#define SHARE_TABLE(words) \
  for (int i = ROW_START + get_local_id(0); i < 64; i += get_local_size(0) * get_local_size(1)) \
    shared[i] = as_int(words[i]); \
  barrier(CLK_LOCAL_MEM_FENCE);
#define look_up(index) (((__local uchar *)shared)[index])
#define block_maximum(own) maximum_through(shared + ROW_START, own)
static int maximum_through(__local int *row, int own) {
  row[get_local_id(0)] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < get_local_size(0); ++i) own = max(own, row[i]);
  return own;
}
)";
constexpr int kBlockThreads = 128;  // SHARED_WORDS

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
    case Primitive::fma:
    case Primitive::mul_add: return call(Float(32), "fma", args);
    case Primitive::quotient: return refined_quotient(args[0], args[1]);
    case Primitive::shared_maximum: return call(Int(32), "block_maximum", args);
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

// The C printer knows only the ordinary operators, and nothing simplifies them after this.
class Unstrictify : public IRMutator {
 protected:
  using IRMutator::visit;
  Expr visit(const Call *op) override {
    return op->is_strict_float_intrinsic() ? mutate(unstrictify_float(op)) : IRMutator::visit(op);
  }
};

// The layout of DeviceArguments.
std::string argument_types() {
  return "typedef struct { ulong address; long row_stride, col_stride, batch_stride; } Operand;\n"
         "typedef struct { Operand operands[" +
         std::to_string(kMaxOperands) +
         "]; int cols, rows, col_threads, row_threads, continues, unused; float parameters[" +
         std::to_string(kMaxParameters) + "]; } Arguments;\n";
}

// Adds the function that does a thread's work, and returns the kernel that calls it.
std::string add_kernel(CodeGen_GPU_Dev &printer, const DeviceKernelSpec &kernel) {
  Bridge unused;
  LoweredFunc lowered = lower_thread(kernel, Target("x86-64-linux"), {}, [](const Tile &tile) {
    return with_range_guards(tile).code();
  });
  lowered.body = select_instructions(lowered.body, unused, {select_opencl, select_portable});

  std::vector<DeviceArgument> arguments;
  std::ostringstream buffers;
  std::ostringstream values;
  const auto scalar = [&](const Type &type, const std::string &name, const std::string &value) {
    arguments.emplace_back(name, false, MemoryType::Auto, type, 0);
    values << ", " << value;
    return Variable::make(type, name);
  };
  for (const LoweredArgument &arg : lowered.args) {
    if (!arg.is_buffer()) continue;
    const std::string index = std::to_string(arguments.size());
    arguments.emplace_back(arg.name, true, MemoryType::Auto, arg.type, 2);
    arguments.back().write = arg.is_output();
    buffers << ", __global char *buffer" << index;
    values << ", (__global void *)(buffer" << index << " + a.operands[" << index
           << "].address + get_global_id(2) * a.operands[" << index << "].batch_stride * "
           << arg.type.bytes() << ")";
  }
  const Stmt body =
      bind_arguments(lowered, {.stride =
                                   [&](size_t operand, bool of_cols) {
                                     return scalar(Int(32), unique_name("stride"),
                                                   "a.operands[" + std::to_string(operand) +
                                                       (of_cols ? "].col_stride" : "].row_stride"));
                                   },
                               .parameter =
                                   [&](size_t index) {
                                     return scalar(Float(32), unique_name("parameter"),
                                                   "a.parameters[" + std::to_string(index) + "]");
                                   }});
  for (const std::string name : {"cols", "rows", "col_threads", "row_threads", "continues"})
    scalar(Int(32), name, "a." + name);
  scalar(Int(32), "thread_x", "get_global_id(0)");
  scalar(Int(32), "thread_y", "get_global_id(1)");
  printer.add_kernel(Unstrictify().mutate(body), kernel.symbol + "_thread", arguments);
  return "__kernel void " + kernel.symbol + "(const Arguments a" + buffers.str() + ") {\n" +
         "  __local int shared[SHARED_WORDS];\n  " +
         (kernel.type.element == Element::byte ? "SHARE_TABLE(a.parameters)\n  " : "") +
         kernel.symbol + "_thread(" + values.str().substr(2) + ", shared);\n}\n";
}

// Several compilers split vloadn and vstoren into single elements, but keep a pointer cast whole.
std::string with_whole_accesses(std::string source) {
  std::string types;
  for (const auto &[name, size] :
       {std::pair{"float", 4}, std::pair{"ushort", 2}, std::pair{"uchar", 1}}) {
    for (const int lanes : {2, 4, 8, kCpuLanes}) {
      const std::string vector = name + std::to_string(lanes);
      const int alignment = lanes == kCpuLanes ? size : std::min(kWideBytes, size * lanes);
      types += "typedef " + vector + " __attribute__((aligned(" + std::to_string(alignment) +
               "))) stored_" + vector + ";\n";
    }
  }
  const std::string address = R"(0, \((\w+) (\w+)\*\)(\w+ \+ \w+)\))";
  source = std::regex_replace(source, std::regex(R"(vload(\d+)\()" + address),
                              "*($2 stored_$3$1 *)($4)");
  source = std::regex_replace(source, std::regex(R"(vstore(\d+)\((\w+),)" + address),
                              "*($3 stored_$4$1 *)($5) = $2");
  return types + source;
}

void compile(const std::vector<DeviceKernelSpec> &kernels, const std::string &stem) {
  const auto printer = new_CodeGen_OpenCL_Dev(Target("x86-64-linux-opencl"));
  printer->init_module();
  std::string entries;
  for (const DeviceKernelSpec &kernel : kernels) entries += add_kernel(*printer, kernel);

  std::string source = printer->compile_to_src().data();
  source = replace_all(source, "FP_CONTRACT ON", "FP_CONTRACT OFF");
  // Halide prints a lane's number in decimal, and OpenCL reads it as hexadecimal digits.
  for (int lane = 10; lane < kCpuLanes; ++lane) {
    source = replace_all(source, ".s" + std::to_string(lane) + ";",
                         std::string(".s") + "abcdef"[lane - 10] + ";");
  }
  source = replace_all(source, "*restrict ", "*");  // an output may be one of the inputs
  source = std::regex_replace(source, std::regex("\n(inline|__kernel) "), "\nstatic ");
  source =
      std::regex_replace(source, std::regex(",\n __local int16\\* \\w+"), ", __local int *shared");
  write_text(stem + ".cl", kHalfConversions + (kLocalMemory + argument_types()) +
                               with_whole_accesses(source) + entries);
}

DeviceTarget describe() {
  return {.name = "opencl",
          .variants = {kWide, kWideLarge, kStrided, kWideOnCpu, kWideLargeOnCpu},
          .threads =
              [](Element element, DeviceVariant variant) {
                if (variant == kStrided) return ThreadSchedule{1, 1, kBlockThreads, 1};
                // Vectors of kCpuLanes claim no alignment.
                if (variant >= kWideOnCpu) return ThreadSchedule{kCpuLanes, 1, 512, 1};
                const int vector =
                    std::min(kCpuLanes / 2, kWideBytes / storage_type(element).bytes());
                return wide_threads(element, {.vector = vector, .block = kBlockThreads});
              },
          .compile = compile};
}

const RegisterDeviceTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
