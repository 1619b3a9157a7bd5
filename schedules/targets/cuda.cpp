// CUDA. Halide's own PTX back end compiles as if there were no NaNs, infinities or subnormals, so a
// thread's work goes through its strict LLVM path instead, and finish.py turns that into PTX.
#include <cstddef>
#include <ranges>
#include <sstream>

#include "schedules/device_target.h"
#include "schedules/lowering/accesses.h"
#include "schedules/lowering/entry_point.h"
#include "schedules/lowering/instructions.h"
#include "schedules/lowering/range_branches.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

constexpr int kWarp = 32;

// Halide adds no instructions of its own to little-endian, 64-bit IR for this target.
Target neutral_target() { return Target("arm-64-linux-no_neon"); }

Expr select_ptx(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which == Primitive::rough_quotient) {
    // Neither the divisor nor its reciprocal is ever subnormal, so flushing does no harm.
    return args[0] *
           per_register(bridge, 1, "%r = call $R @llvm.nvvm.rcp.approx.ftz.f($R %a)", {args[1]});
  }
  if (which != Primitive::narrow_bf16) return {};
  return per_register(2, args, [&](const Exprs &pair) {
    return bridge.call(UInt(16, 2),
                       "%h = fptrunc $A %a to <2 x bfloat>\n  %r = bitcast <2 x bfloat> %h to $R",
                       pair);
  });
}

Expr special_register(Bridge &bridge, const std::string &name) {
  return bridge.call(Int(32), "%r = call i32 @llvm.nvvm.read.ptx.sreg." + name + "()", {0});
}

Expr thread_index(Bridge &bridge, const std::string &axis) {
  const auto read = [&](const std::string &name) {
    return special_register(bridge, name + "." + axis);
  };
  return read("ctaid") * read("ntid") + read("tid");
}

Expr global_address(Bridge &bridge, size_t operand, int element_size) {
  const Expr batch = cast<int64_t>(special_register(bridge, "ctaid.z"));
  return bridge.call(
      Handle(),
      "%global = inttoptr i64 %a to ptr addrspace(1)\n"
      "  %r = addrspacecast ptr addrspace(1) %global to ptr",
      {operand_field(operand, offsetof(Operand, address)) +
       operand_field(operand, offsetof(Operand, batch_stride)) * batch * element_size});
}

// Issues every load ahead of the branch on their values, so that they are all in flight at once.
Stmt whole_tile(const Tile &original) {
  Tile tile = original;
  std::vector<std::pair<std::string, Expr>> loads;
  for (const Expr &load : tile.find([](const Expr &expr) { return expr.as<Load>() != nullptr; })) {
    loads.emplace_back(unique_name("loaded"), load);
    tile = tile.replace(load, Variable::make(load.type(), loads.back().first));
  }
  Stmt code = branch_on_range(tile, {.on_extremes = false});
  for (const auto &[name, load] : std::views::reverse(loads))
    code = LetStmt::make(name, load, code);
  return code;
}

// Unpacks DeviceArguments for the function that does a thread's work.
std::string entry(const std::string &symbol) {
  std::ostringstream text;
  const auto field = [&](const char *name, size_t offset) {
    text << "  %" << name << " = getelementptr i8, ptr %arguments, i64 " << offset << "\n";
  };
  text << "declare i32 @" << symbol << "_thread(ptr, i32, i32, ptr)\n"
       << "define ptx_kernel void @" << symbol << "(ptr byval([" << sizeof(DeviceArguments)
       << " x i8]) align 8 %arguments) {\n";
  field("cols.at", offsetof(DeviceArguments, cols));
  field("rows.at", offsetof(DeviceArguments, rows));
  field("parameters", offsetof(DeviceArguments, parameters));
  text << "  %cols = load i32, ptr %cols.at\n  %rows = load i32, ptr %rows.at\n"
       << "  call i32 @" << symbol
       << "_thread(ptr %arguments, i32 %cols, i32 %rows, ptr %parameters) alwaysinline\n"
       << "  ret void\n}\n";
  return text.str();
}

void compile(const std::vector<DeviceKernelSpec> &kernels, const std::string &stem) {
  Bridge bridge;
  ArgumentSource arguments = kernel_function_arguments();
  arguments.address = [&](size_t operand, int size) {
    return global_address(bridge, operand, size);
  };

  std::vector<LoweredFunc> functions;
  std::string entries;
  for (const DeviceKernelSpec &kernel : kernels) {
    LoweredFunc lowered = lower_thread(kernel, neutral_target(), whole_tile);
    lowered.body =
        select_instructions(align_accesses(lowered.body, bridge, kWideBytes), bridge,
                            {select_ptx, select_range_test(1), select_fused, select_hardware_f16,
                             select_nan_keeping_bounds, select_portable});
    Stmt body = bind_arguments(lowered, arguments);
    body = LetStmt::make("thread_x", thread_index(bridge, "x"), body);
    body = LetStmt::make("thread_y", thread_index(bridge, "y"), body);
    for (const auto &[name, offset] :
         {std::pair{"col_threads", offsetof(DeviceArguments, col_threads)},
          std::pair{"row_threads", offsetof(DeviceArguments, row_threads)},
          std::pair{"continues", offsetof(DeviceArguments, continues)}}) {
      body = LetStmt::make(
          name,
          Load::make(Int(32), "operands", static_cast<int>(offset / 4), {}, {}, const_true(), {}),
          body);
    }
    functions.push_back(kernel_function(kernel.symbol + "_thread", body));
    entries += entry(kernel.symbol);
  }
  write_llvm_module(functions, neutral_target(), bridge.definitions() + entries, stem);
}

DeviceTarget describe() {
  return {.name = "cuda",
          .variants = {kWide, kStrided},
          .threads =
              [](Element element, DeviceVariant variant) {
                if (variant == kStrided) return ThreadSchedule{4, kWarp, 256};
                return ThreadSchedule{kWideBytes / storage_type(element).bytes(), 1, 256};
              },
          .compile = compile};
}

const RegisterDeviceTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
