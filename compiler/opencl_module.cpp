#include "compiler/opencl_module.h"

#include <regex>
#include <sstream>

#include "compiler/device_thread.h"
#include "compiler/lowering/entry_point.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// vload_half and vstore_half are core OpenCL, but only work through pointers.
constexpr const char *kHalfConversions = R"(
#define HALF_CONVERSIONS(n) \
  static float##n widen_half##n(ushort##n v) { return vload_half##n(0, (const half *)&v); } \
  static ushort##n narrow_half##n(float##n v) { ushort##n r; vstore_half##n##_rte(v, 0, (half *)&r); return r; }
HALF_CONVERSIONS() HALF_CONVERSIONS(2) HALF_CONVERSIONS(4) HALF_CONVERSIONS(8) HALF_CONVERSIONS(16)
)";

// The runtime defines LACKS_FMA for a device that would emulate fma(), many times more slowly.
constexpr const char *kMulAdd = R"(
#ifdef LACKS_FMA
#define mul_add(a, b, c) ((a) * (b) + (c))
#else
#define mul_add fma
#endif
)";

// `shared` is local memory with a word for each work-item, which holds a lookup table or the terms
// of a reduction among `width` neighbours. OpenCL 1.2 has no shuffles, so the first 16 of them each
// take a share of the others.
constexpr const char *kLocalMemory = R"(
#define look_up(index) (((__local uchar *)shared)[index])
#define sluice_shared_maximum(own, width) maximum_through(shared, own, width)
#define sluice_shared_sum(own, width) sum_through((__local float *)shared, own, width)
#define ADD(a, b) ((a) + (b))
#define REDUCTION(name, type, combine) \
  static type name(__local type *words, type own, int width) { \
    const int word = get_local_id(1) * get_local_size(0) + get_local_id(0), x = word & (width - 1); \
    words += word - x; \
    words[x] = own; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    if (x < 16) { \
      for (int i = x + 16; i < width; i += 16) own = combine(own, words[i]); \
      words[x] = own; \
    } \
    barrier(CLK_LOCAL_MEM_FENCE); \
    own = words[0]; \
    for (int i = 1; i < min(width, 16); ++i) own = combine(own, words[i]); \
    return own; \
  }
REDUCTION(maximum_through, int, max) REDUCTION(sum_through, float, ADD)
)";

// Each index is a constant, or a compiler may copy the arguments to every work-item's own memory.
std::string sharing_the_table() {
  std::ostringstream code;
  code << "  if (get_local_id(0) == 0 && get_local_id(1) == 0) {\n";
  for (int i = 0; i < kMaxParameters; ++i)
    code << "    shared[" << i << "] = as_int(a.parameters[" << i << "]);\n";
  return code.str() + "  }\n  barrier(CLK_LOCAL_MEM_FENCE);\n";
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
         std::to_string(kMaxOperands) + "]; int integers[" +
         std::to_string(kDeviceIntegers.size()) + "]; float parameters[" +
         std::to_string(kMaxParameters) + "]; } Arguments;\n";
}

// Adds the function that does a thread's work, and returns the kernel that calls it.
std::string add_kernel(CodeGen_GPU_Dev &printer, const DeviceTarget &target,
                       const DeviceKernelSpec &kernel) {
  Bridge unused;
  const auto [lowered, extras] = lower_thread(kernel, target, unused);

  std::vector<DeviceArgument> arguments;
  std::ostringstream buffers;
  std::ostringstream values;
  const auto scalar = [&](const Type &type, const std::string &name, const std::string &value) {
    arguments.emplace_back(name, false, MemoryType::Auto, type, 0);
    values << ", " << value;
    return Variable::make(type, name);
  };
  std::vector<LoweredArgument> operands = lowered.args;
  for (const ExtraOperand &extra : extras)
    operands.emplace_back(extra.name, Argument::OutputBuffer, extra.type, 2, ArgumentEstimates{});
  for (const LoweredArgument &arg : operands) {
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
  for (int index = 0; const char *name : kDeviceIntegers)
    scalar(Int(32), name, "a.integers[" + std::to_string(index++) + "]");
  scalar(Int(32), "thread_x", "get_global_id(0)");
  scalar(Int(32), "thread_y", "get_global_id(1)");
  printer.add_kernel(Unstrictify().mutate(body), kernel.symbol + "_thread", arguments);
  return "__kernel void " + kernel.symbol + "(const Arguments a" + buffers.str() + ") {\n" +
         "  __local int shared[" + std::to_string(kOpenClBlockThreads) + "];\n" +
         (kernel.type.element == Element::byte ? sharing_the_table() : "") + "  " + kernel.symbol +
         "_thread(" + values.str().substr(2) + ", shared);\n}\n";
}

// Several compilers split vloadn and vstoren into single elements, but keep a pointer cast whole.
std::string with_whole_accesses(std::string source) {
  std::string types;
  for (const auto &[name, size] :
       {std::pair{"float", 4}, std::pair{"ushort", 2}, std::pair{"uchar", 1}}) {
    for (const int lanes : {2, 4, 8, kOpenClCpuLanes}) {
      const std::string vector = name + std::to_string(lanes);
      const int alignment = lanes == kOpenClCpuLanes ? size : std::min(kWideBytes, size * lanes);
      types += "typedef " + vector + " __attribute__((aligned(" + std::to_string(alignment) +
               "))) stored_" + vector + ";\n";
    }
  }
  // A work-item's own arrays are accessed in the same way.
  source = std::regex_replace(source, std::regex(R"((\n *(float|ushort|uchar) \w+\[\d+\]);)"),
                              "$1 __attribute__((aligned(" + std::to_string(kWideBytes) + ")));");
  const std::string address = R"(0, \((\w+) (\w+)\*\)(\w+ \+ \w+)\))";
  source = std::regex_replace(source, std::regex(R"(vload(\d+)\()" + address),
                              "*($2 stored_$3$1 *)($4)");
  source = std::regex_replace(source, std::regex(R"(vstore(\d+)\((\w+),)" + address),
                              "*($3 stored_$4$1 *)($5) = $2");
  return types + source;
}

}  // namespace

void write_opencl_module(const DeviceTarget &target, const std::vector<DeviceKernelSpec> &kernels,
                         const std::string &stem) {
  const auto printer = new_CodeGen_OpenCL_Dev(Target("x86-64-linux-opencl"));
  printer->init_module();
  std::string entries;
  for (const DeviceKernelSpec &kernel : kernels) entries += add_kernel(*printer, target, kernel);

  std::string source = printer->compile_to_src().data();
  source = replace_all(source, "FP_CONTRACT ON", "FP_CONTRACT OFF");
  // Halide prints a lane's number in decimal, and OpenCL reads it as hexadecimal digits.
  for (int lane = 10; lane < kOpenClCpuLanes; ++lane) {
    source = replace_all(source, ".s" + std::to_string(lane) + ";",
                         std::string(".s") + "abcdef"[lane - 10] + ";");
  }
  source = replace_all(source, "*restrict ", "*");  // an output may be one of the inputs
  source = std::regex_replace(source, std::regex("\n(inline|__kernel) "), "\nstatic ");
  source =
      std::regex_replace(source, std::regex(",\n __local int16\\* \\w+"), ", __local int *shared");
  write_text(stem + ".cl", kHalfConversions + (kMulAdd + (kLocalMemory + argument_types())) +
                               with_whole_accesses(source) + entries);
}

}  // namespace sluice
