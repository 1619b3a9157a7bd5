#include "tuner/candidate.h"

#include <dlfcn.h>

#include <fstream>
#include <sstream>

#include "runtime/context.h"
#include "runtime/device/device.h"
#include "testbed/gpu.h"

namespace sluice {

// A device's context loads what its back end's table holds when it is created. The probe links
// this table in place of the generated ones, and it holds one candidate at a time.
static constinit std::array<DeviceOp, kOpCount> trial_ops{};
constinit const std::span<const DeviceOp> device_ops::cuda = trial_ops;
constinit const std::span<const DeviceOp> device_ops::opencl = trial_ops;

namespace tuner {
namespace {

std::string rest_of(std::istream &entry) {
  std::string path;
  if (!std::getline(entry >> std::ws, path))
    throw std::invalid_argument("a candidate lacks a path");
  return path;
}

}  // namespace

Candidate::Candidate(const Subject &subject, const std::string &entry) {
  std::istringstream words(entry);
  words >> symbol_;
  if (testing::is_gpu(subject.target)) {
    load_on_device(subject, words);
  } else {
    load_on_cpu(subject, words);
  }
}

void Candidate::load_on_cpu(const Subject &subject, std::istream &entry) {
  CpuKernel kernel{};
  entry >> kernel.tile >> kernel.streams;
  void *library = dlopen(rest_of(entry).c_str(), RTLD_NOW);
  void *function = library == nullptr ? nullptr : dlsym(library, symbol_.c_str());
  if (function == nullptr) throw std::runtime_error(dlerror());
  kernel.run = reinterpret_cast<KernelFunction *>(function);

  context_.set_target(subject.target.c_str());
  context_.set_streaming_threshold(0);
  kernels_ = subject.op.cpu_kernels(context_.get()->cpu_target().index());
  CpuRoles &roles = kernels_[subject.type.dtype - 1][kDense];
  roles[kLarge] = kernel;
  if (!kernel.streams) roles[kSmall] = roles[kMedium] = kernel;
  context_.get()->other_kernels = &kernels_;
}

void Candidate::load_on_device(const Subject &subject, std::istream &entry) {
  DeviceKernel kernel{.name = symbol_.c_str(), .threads = 1};
  entry >> kernel.tile >> kernel.block_threads >> kernel.alignment;
  const std::string source = (std::ostringstream() << std::ifstream(rest_of(entry)).rdbuf()).str();
  const testing::Gpu &gpu = testing::open_gpu(subject.target);

  DeviceOp &op = trial_ops.at(subject.op.device_index);
  op.source = source.c_str();
  auto &variants = op.kernels[subject.type.dtype - 1];
  variants.fill(kernel);
  variants[kStrided] = {};
  context_ = gpu.create_context();
  op = {};
}

}  // namespace tuner
}  // namespace sluice
