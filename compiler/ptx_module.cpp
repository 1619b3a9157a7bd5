#include "compiler/ptx_module.h"

#include <cstddef>
#include <sstream>

#include "compiler/device_thread.h"
#include "compiler/lowering/accesses.h"
#include "compiler/lowering/entry_point.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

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

; Arguments are constant memory, which serves a warp one address at a time, so each is read once.
define linkonce_odr void @sluice_share_table(ptr %table) alwaysinline convergent {
entry:
  %own = call i32 @sluice_own_word()
  %is_in_table = icmp ult i32 %own, 64
  br i1 %is_in_table, label %read, label %share
read:
  %at = getelementptr i32, ptr %table, i32 %own
  %loaded = load i32, ptr %at
  br label %share
share:
  %word = phi i32 [0, %entry], [%loaded, %read]
  call void @sluice_share(i32 %word)
  ret void
}

; A row's threads are a power of two. Where the partner would be in another row, it is this thread.
define linkonce_odr i32 @sluice_with_partner(i32 %own, i32 %distance) alwaysinline convergent {
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %last = sub i32 %width, 1
  %flip = and i32 %distance, %last
  %other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %own, i32 %flip, i32 31)
  %larger = call i32 @llvm.smax(i32 %own, i32 %other)
  ret i32 %larger
}

define linkonce_odr i32 @sluice_row_maximum(i32 %own) alwaysinline convergent {
entry:
  %of2 = call i32 @sluice_with_partner(i32 %own, i32 1)
  %of4 = call i32 @sluice_with_partner(i32 %of2, i32 2)
  %of8 = call i32 @sluice_with_partner(i32 %of4, i32 4)
  %of16 = call i32 @sluice_with_partner(i32 %of8, i32 8)
  %of32 = call i32 @sluice_with_partner(i32 %of16, i32 16)
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %has_warps = icmp ugt i32 %width, 32
  br i1 %has_warps, label %warps, label %done
warps:
  call void @sluice_share(i32 %of32)
  %start = call i32 @sluice_row_start()
  br label %loop
loop:
  %i = phi i32 [0, %warps], [%next, %loop]
  %before = phi i32 [0, %warps], [%largest, %loop]
  %index = add i32 %start, %i
  %at = getelementptr i32, ptr addrspace(3) @sluice_shared, i32 %index
  %other = load i32, ptr addrspace(3) %at
  %largest = call i32 @llvm.smax(i32 %before, i32 %other)
  %next = add i32 %i, 32
  %more = icmp ult i32 %next, %width
  br i1 %more, label %loop, label %done
done:
  %result = phi i32 [%of32, %entry], [%largest, %loop]
  ret i32 %result
}
)";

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

}  // namespace

Expr select_cooperative_ptx(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which == Primitive::shared_maximum) {
    return bridge.call(Int(32), "%r = call i32 @sluice_row_maximum(i32 %a)", args);
  }
  if (which != Primitive::lookup) return {};
  return per_register(1, args, [&](const Exprs &index) {
    return bridge.call(UInt(8),
                       "%at = getelementptr i8, ptr addrspace(3) @sluice_shared, i32 %a\n"
                       "  %r = load i8, ptr addrspace(3) %at",
                       {cast<int32_t>(index[0])});
  });
}

void write_ptx_module(const DeviceTarget &target, const std::vector<DeviceKernelSpec> &kernels,
                      const std::string &stem) {
  Bridge bridge;
  ArgumentSource arguments = kernel_function_arguments();
  arguments.address = [&](size_t operand, int size) {
    return global_address(bridge, operand, size);
  };

  std::vector<LoweredFunc> functions;
  std::string entries = kSharedMemory;
  for (const DeviceKernelSpec &kernel : kernels) {
    DeviceThread thread = lower_thread(kernel, target, bridge);
    LoweredFunc &lowered = thread.function;
    lowered.body = align_accesses(lowered.body, bridge, kWideBytes);
    Stmt body = bind_arguments(lowered, arguments);
    if (thread.has_scale_operand) {
      const auto operands = std::ranges::count_if(lowered.args, &LoweredArgument::is_buffer);
      body = LetStmt::make(kScaleOperand, global_address(bridge, operands, 0), body);
    }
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
  write_llvm_module(functions, target.halide, bridge.definitions() + entries, stem);
}

}  // namespace sluice
