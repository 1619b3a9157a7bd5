#include "compiler/ptx_module.h"

#include <cstddef>
#include <sstream>

#include "compiler/device_thread.h"
#include "compiler/lowering/accesses.h"
#include "compiler/lowering/entry_point.h"
#include "compiler/lowering/statements.h"

namespace sluice {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// A word of shared memory for each thread of a block, for a lookup table or a reduction.
constexpr const char *kSharedMemory = R"(
@sluice_shared = linkonce_odr addrspace(3) global [256 x i32] poison, align 4

define linkonce_odr i32 @sluice_own_word() alwaysinline {
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %start = mul i32 %y, %width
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

define linkonce_odr i32 @sluice_maximum(i32 %a, i32 %b) alwaysinline {
  %r = call i32 @llvm.smax(i32 %a, i32 %b)
  ret i32 %r
}

define linkonce_odr i32 @sluice_sum(i32 %a, i32 %b) alwaysinline {
  %x = bitcast i32 %a to float
  %y = bitcast i32 %b to float
  %z = fadd float %x, %y
  %r = bitcast float %z to i32
  ret i32 %r
}
)";

// Combines the words of `width` neighbouring threads, a power of two, by sluice_COMBINE.
constexpr const char *kReduction = R"(
define linkonce_odr i32 @sluice_partners_COMBINE(i32 %own, i32 %width, i32 %distance) alwaysinline convergent {
  %other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %own, i32 %distance, i32 31)
  %both = call i32 @sluice_COMBINE(i32 %own, i32 %other)
  %is_neighbour = icmp ult i32 %distance, %width
  %r = select i1 %is_neighbour, i32 %both, i32 %own
  ret i32 %r
}

define linkonce_odr i32 @sluice_shared_COMBINE(i32 %own, i32 %width) alwaysinline convergent {
entry:
  %of2 = call i32 @sluice_partners_COMBINE(i32 %own, i32 %width, i32 1)
  %of4 = call i32 @sluice_partners_COMBINE(i32 %of2, i32 %width, i32 2)
  %of8 = call i32 @sluice_partners_COMBINE(i32 %of4, i32 %width, i32 4)
  %of16 = call i32 @sluice_partners_COMBINE(i32 %of8, i32 %width, i32 8)
  %of32 = call i32 @sluice_partners_COMBINE(i32 %of16, i32 %width, i32 16)
  %has_warps = icmp ugt i32 %width, 32
  br i1 %has_warps, label %warps, label %done
warps:
  call void @sluice_share(i32 %of32)
  %word = call i32 @sluice_own_word()
  %whole = sub i32 0, %width
  %start = and i32 %word, %whole
  br label %loop
loop:
  %i = phi i32 [0, %warps], [%next, %loop]
  %before = phi i32 [0, %warps], [%combined, %loop]
  %index = add i32 %start, %i
  %at = getelementptr i32, ptr addrspace(3) @sluice_shared, i32 %index
  %other = load i32, ptr addrspace(3) %at
  %combined = call i32 @sluice_COMBINE(i32 %before, i32 %other)
  %next = add i32 %i, 32
  %more = icmp ult i32 %next, %width
  br i1 %more, label %loop, label %done
done:
  %result = phi i32 [%of32, %entry], [%combined, %loop]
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

// Calls the function that does a thread's work, which reads its own `cols` and `rows`.
std::string entry(const DeviceKernelSpec &kernel) {
  const std::string &symbol = kernel.symbol;
  std::ostringstream text;
  text << "declare i32 @" << symbol << "_thread(ptr, i32, i32, ptr)\n"
       << "define ptx_kernel void @" << symbol << "(ptr byval([" << sizeof(DeviceArguments)
       << " x i8]) align 8 %arguments) {\n";
  text << "  %parameters = getelementptr i8, ptr %arguments, i64 "
       << offsetof(DeviceArguments, parameters) << "\n";
  if (kernel.type.element == Element::byte)
    text << "  call void @sluice_share_table(ptr %parameters)\n";
  text << "  call i32 @" << symbol
       << "_thread(ptr %arguments, i32 poison, i32 poison, ptr %parameters) alwaysinline\n"
       << "  ret void\n}\n";
  return text.str();
}

}  // namespace

Expr select_cooperative_ptx(Bridge &bridge, Primitive which, const Exprs &args) {
  if (which == Primitive::shared_maximum || which == Primitive::shared_sum) {
    return reinterpret(args[0].type(),
                       bridge.call(Int(32), "%r = call i32 @" + name_of(which) + "(i32 %a, i32 %b)",
                                   {reinterpret<int32_t>(args[0]), variable("col_threads")}));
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
  for (const char *combine : {"maximum", "sum"})
    entries += replace_all(std::string(kReduction), "COMBINE", combine);
  for (const DeviceKernelSpec &kernel : kernels) {
    DeviceThread thread = lower_thread(kernel, target, bridge);
    LoweredFunc &lowered = thread.function;
    lowered.body = align_accesses(lowered.body, bridge, kWideBytes);
    Stmt body = bind_arguments(lowered, arguments);
    for (const auto &[name, type, index] : thread.extras)
      body = LetStmt::make(name, global_address(bridge, index, type.bytes()), body);
    body = LetStmt::make("thread_x", thread_index(bridge, "x"), body);
    body = LetStmt::make("thread_y", thread_index(bridge, "y"), body);
    for (int word = offsetof(DeviceArguments, cols) / 4; const char *name : kDeviceIntegers)
      body = LetStmt::make(name, Load::make(Int(32), "operands", word++, {}, {}, const_true(), {}),
                           body);
    functions.push_back(kernel_function(kernel.symbol + "_thread", body));
    entries += entry(kernel);
  }
  write_llvm_module(functions, target.halide, bridge.definitions() + entries, stem);
}

}  // namespace sluice
