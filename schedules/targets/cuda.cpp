// CUDA. Halide's own PTX back end compiles as if there were no NaNs, infinities or subnormals, so a
// thread's work goes through its strict LLVM path instead, and finish.py turns that into PTX.
#include <cstddef>
#include <ranges>
#include <sstream>

#include "compiler/device_target.h"
#include "compiler/lowering/accesses.h"
#include "compiler/lowering/entry_point.h"
#include "compiler/lowering/instructions.h"
#include "compiler/lowering/range_branches.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

constexpr int kWarp = 32;
constexpr int kBlockThreads = 256;  // also the words in sluice_shared

// Halide adds no instructions of its own to little-endian, 64-bit IR for this target.
Target neutral_target() { return Target("arm-64-linux-no_neon"); }

// A word of shared memory for each thread of a block, for a lookup table or a maximum.
constexpr const char *kSharedMemory = R"(
@sluice_shared = linkonce_odr addrspace(3) global [256 x i32] poison, align 4

define linkonce_odr i32 @sluice_row_start() alwaysinline {
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %start = mul i32 %y, %width
  ret i32 %start
}

define linkonce_odr i32 @sluice_own_word() alwaysinline {
  %start = call i32 @sluice_row_start()
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = add i32 %start, %x
  ret i32 %own
}

define linkonce_odr void @sluice_share(i32 %value) alwaysinline convergent {
  %own = call i32 @sluice_own_word()
  %at = getelementptr i32, ptr addrspace(3) @sluice_shared, i32 %own
  store i32 %value, ptr addrspace(3) %at
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define linkonce_odr void @sluice_share_table(ptr %table) alwaysinline convergent {
  %own = call i32 @sluice_own_word()
  %index = and i32 %own, 63
  %at = getelementptr i32, ptr %table, i32 %index
  %word = load i32, ptr %at
  call void @sluice_share(i32 %word)
  ret void
}

define linkonce_odr i32 @sluice_block_maximum(i32 %own) alwaysinline convergent {
entry:
  call void @sluice_share(i32 %own)
  %start = call i32 @sluice_row_start()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %before = phi i32 [0, %entry], [%largest, %loop]
  %index = add i32 %start, %i
  %at = getelementptr i32, ptr addrspace(3) @sluice_shared, i32 %index
  %other = load i32, ptr addrspace(3) %at
  %largest = call i32 @llvm.smax(i32 %before, i32 %other)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %width
  br i1 %more, label %loop, label %done
done:
  ret i32 %largest
}
)";

Expr select_shared_memory(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which == Primitive::shared_maximum) {
    return bridge.call(Int(32), "%r = call i32 @sluice_block_maximum(i32 %a)", args);
  }
  if (which != Primitive::lookup) return {};
  return per_register(1, args, [&](const Exprs &index) {
    return bridge.call(UInt(8),
                       "%at = getelementptr i8, ptr addrspace(3) @sluice_shared, i32 %a\n"
                       "  %r = load i8, ptr addrspace(3) %at",
                       {cast<int32_t>(index[0])});
  });
}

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
  Stmt code = branch_on_range(tile.code(), tile, {.guarded_lanes = tile.lanes()});
  for (const auto &[name, load] : std::views::reverse(loads))
    code = LetStmt::make(name, load, code);
  return code;
}

// Unpacks DeviceArguments for the function that does a thread's work.
std::string entry(const DeviceKernelSpec &kernel) {
  const std::string &symbol = kernel.symbol;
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
  if (kernel.type.element == Element::byte)
    text << "  call void @sluice_share_table(ptr %parameters)\n";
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
  std::string entries = kSharedMemory;
  for (const DeviceKernelSpec &kernel : kernels) {
    LoweredFunc lowered = lower_thread(kernel, neutral_target(), {.f32 = kSameBitsF32}, whole_tile);
    lowered.body =
        select_instructions(align_accesses(lowered.body, bridge, kWideBytes), bridge,
                            {select_ptx, select_shared_memory, select_range_test(1), select_fused,
                             select_hardware_f16, select_nan_keeping_bounds, select_portable});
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
    entries += entry(kernel);
  }
  write_llvm_module(functions, neutral_target(), bridge.definitions() + entries, stem);
}

DeviceTarget describe() {
  return {.name = "cuda",
          .variants = {kWide, kWideLarge, kStrided},
          .threads =
              [](Element element, DeviceVariant variant) {
                if (variant == kStrided) return ThreadSchedule{4, kWarp, kBlockThreads, 1};
                return wide_threads(element, {.vector = kWideBytes / storage_type(element).bytes(),
                                              .block = kBlockThreads});
              },
          .compile = compile};
}

const RegisterDeviceTarget kRegistered(describe);

}  // namespace
}  // namespace sluice
