#include "bench/tune/candidate.h"

#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "runtime/device/device.h"
#include "testbed/gpu.h"

namespace sluice::bench {
namespace {

constexpr std::array kSymbols{"sluice_candidate_f32", "sluice_candidate_f16",
                              "sluice_candidate_bf16"};

const Op &op_named(const std::string &name) {
  const std::map<std::string, const Op *> tuned{
      {"silu", &ops::silu},
      {"swish", &ops::swish},
      {"swiglu", &ops::swiglu},
      {"general_swiglu", &ops::general_swiglu},
      {"silu_backward", &ops::silu_backward},
      {"swish_backward", &ops::swish_backward},
      {"swiglu_backward", &ops::swiglu_backward},
      {"general_swiglu_backward", &ops::general_swiglu_backward}};
  return *tuned.at(name);
}

std::span<DeviceOp> writable_table([[maybe_unused]] const std::string &target) {
  std::span<const DeviceOp> table;
#ifdef SLUICE_HAS_cuda
  if (target == "cuda") table = device_ops::cuda;
#endif
#ifdef SLUICE_HAS_opencl
  if (target == "opencl") table = device_ops::opencl;
#endif
  return {const_cast<DeviceOp *>(table.data()), table.size()};
}

}  // namespace

Candidate::Candidate(std::string target, const std::string &op, const std::string &spec)
    : target_(std::move(target)), op_(op_named(op)) {
  std::istringstream fields(spec);
  int unused = 0;
  std::getline(fields >> vector_ >> unroll_ >> unused >> streams_ >> block_ >> unused >> std::ws,
               path_);
  if (testing::is_gpu(target_)) {
    context_ = create_device_context();
    return;
  }
  context_.set_target(target_.c_str());
  context_.set_streaming_threshold(0);
  while (sluice_target_name(target_index_) != target_) ++target_index_;
  void *library = dlopen(path_.c_str(), RTLD_NOW);
  for (int type = 0; type < kElementTypeCount; ++type) {
    void *function = library == nullptr ? nullptr : dlsym(library, kSymbols[type]);
    if (function == nullptr) throw std::runtime_error(dlerror());
    kernels_[type] = {reinterpret_cast<KernelFunction *>(function), vector_ * unroll_, streams_};
  }
}

// A context keeps what the table held when it was created. Only the candidate is loaded into it.
Context Candidate::create_device_context() const {
  testing::Gpu &gpu = testing::open_gpu(target_);
  const std::string source = (std::ostringstream() << std::ifstream(path_).rdbuf()).str();
  const std::span<DeviceOp> table = writable_table(target_);
  const std::vector<DeviceOp> built_in(table.begin(), table.end());
  std::ranges::fill(table, DeviceOp{});
  table[op_.index].source = source.c_str();
  for (int type = 0; type < kElementTypeCount; ++type) {
    table[op_.index].kernels[type].fill({kSymbols[type], vector_, 1, block_, kWideBytes});
    table[op_.index].kernels[type][kStrided] = {};
  }
  Context context = gpu.create_context();
  std::ranges::copy(built_in, table.begin());
  return context;
}

sluice_context *Candidate::install(const testing::ElementType &type) {
  if (!testing::is_gpu(target_)) {
    auto &roles = const_cast<CpuRoles &>(op_.cpu_kernels[target_index_][type.dtype - 1][kDense]);
    roles[kLarge] = kernels_[type.dtype - 1];
    if (!streams_) roles[kSmall] = roles[kLarge];
  }
  return context_.get();
}

}  // namespace sluice::bench
