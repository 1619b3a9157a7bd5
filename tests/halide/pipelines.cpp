#include "tests/halide/pipelines.h"

#include <cmath>
#include <map>

namespace sluice::testing {
namespace {

using namespace Halide;

// Autoschedulers assume that an output holds their vectors, so short rows are padded to this.
constexpr int kShortestRow = 1 << 12;

Target target_named(const std::string &name) {
  const std::map<std::string, std::string> targets{
      {"avx512", "x86-64-linux-sse41-avx-f16c-fma-avx2-avx512-avx512_skylake"},
      {"avx2", "x86-64-linux-sse41-avx-f16c-fma-avx2"},
      {"baseline", "x86-64-linux"},
      {"host", "host"},
      {"opencl", "host-opencl"}};
  return Target(targets.at(name));
}

Operation sigmoid() {
  return {.name = "sigmoid",
          .inputs = 1,
          .outputs = 1,
          .bounds = silu().bounds,
          .exact = [](auto x, int) { return Exact{1 / (1 + std::exp(-x[0]))}; }};
}

}  // namespace

Pipelines::Pipelines(const std::string &name)
    : target_(target_named(name.substr(0, name.find('_')))),
      schedule_(name.substr(name.find('_') + 1)) {
  target_.set_feature(Target::StrictFloat, schedule_ == "strict");
}

bool Pipelines::run_here() const {
  const Target host = get_host_target().with_feature(Target::StrictFloat);
  const auto lacking =
      target_.without_feature(Target::OpenCL).get_features_bitset() & ~host.get_features_bitset();
  return host.arch == target_.arch && lacking.none() && host_supports_target_device(target_);
}

void Pipelines::schedule(Pipeline &pipeline, std::vector<ImageParam> &inputs) const {
  Func output = pipeline.outputs()[0];
  const Var i = output.args()[0];
  const int lanes = target_.natural_vector_size<float>();
  if (target_.has_gpu_feature()) {
    const Var block;
    const Var thread;
    output.gpu_tile(i, block, thread, 256);
    if (schedule_ == "vector") output.vectorize(thread, 4);
  } else if (schedule_ == "vector" || schedule_ == "strict") {
    output.vectorize(i, lanes, TailStrategy::GuardWithIf);
  } else if (schedule_ == "unrolled") {
    output.vectorize(i, 2 * lanes).unroll(i, 2);
  } else if (schedule_ != "scalar") {
    for (ImageParam &input : inputs) input.set_estimates({{0, kShortestRow}});
    output.set_estimates({{0, kShortestRow}});
    std::string plugin = schedule_;
    plugin[0] = static_cast<char>(std::tolower(plugin[0]));
    load_plugin(SLUICE_AUTOSCHEDULERS "/libautoschedule_" + plugin + ".so");
    pipeline.apply_autoscheduler(target_, {schedule_, {{"parallelism", "2"}}});
  }
}

Operation Pipelines::compiled(Operation reference, const Formula &formula) const {
  const Var i;
  std::vector<ImageParam> inputs;
  std::vector<Expr> values;
  for (int k = 0; k < reference.inputs; ++k) values.push_back(inputs.emplace_back(Float(32), 1)(i));
  Func output;
  output(i) = formula(values);
  Pipeline pipeline(output);
  schedule(pipeline, inputs);
  try {
    pipeline.compile_jit(target_);
  } catch (const Halide::Error &error) {
    throw std::runtime_error(error.what());  // which GoogleTest can show
  }

  reference.call = [=, target = target_](const sluice_context *, auto views) mutable {
    const auto count = static_cast<int>(views[0].cols);
    const int padded = std::max(count, kShortestRow);
    for (size_t k = 0; k < inputs.size(); ++k) {
      Halide::Buffer<float> input(padded);
      std::copy_n(static_cast<float *>(views[k].data), count, input.fill(0).data());
      inputs[k].set(input);
    }
    Realization results = pipeline.realize({padded}, target);
    for (size_t k = 0; k < results.size(); ++k) {
      results[k].copy_to_host();
      std::memcpy(views[inputs.size() + k].data, results[k].data(), count * sizeof(float));
    }
    return SLUICE_OK;
  };
  return reference;
}

Operation Pipelines::silu() const {
  return compiled(testing::silu(), [](const auto &x) { return Tuple(halide::silu(x[0])); });
}

Operation Pipelines::silu_backward() const {
  return compiled(testing::silu_backward(),
                  [](const auto &x) { return Tuple(halide::silu_backward(x[0], x[1])); });
}

std::vector<Operation> Pipelines::all(float beta) const {
  return {silu(),
          silu_backward(),
          compiled(sigmoid(), [](const auto &x) { return Tuple(halide::sigmoid(x[0])); }),
          compiled(swish(beta), [=](const auto &x) { return Tuple(halide::swish(x[0], beta)); }),
          compiled(swish_backward(beta),
                   [=](const auto &x) { return Tuple(halide::swish_backward(x[0], beta, x[1])); }),
          compiled(swiglu(), [](const auto &x) { return Tuple(halide::swiglu(x[0], x[1])); }),
          compiled(swiglu_backward(),
                   [](const auto &x) { return halide::swiglu_backward(x[0], x[1], x[2]); })};
}

}  // namespace sluice::testing
