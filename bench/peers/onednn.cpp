// The best code that oneDNN has, JIT or reference, with the primitive and its arguments made ahead
// of the timing.
#include <oneapi/dnnl/dnnl.hpp>
#include <optional>

#include "bench/implementation.h"

// oneDNN is built on OpenMP, and takes its thread count from there.
extern "C" void omp_set_num_threads(int);

namespace sluice::bench {
namespace {

using dnnl::algorithm;
using dnnl::memory;

constexpr const char *kNoCode = "it has no code for this type and layout on this CPU";

const dnnl::engine &engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

class Program {
 public:
  explicit Program(const Workload &work) : work_(work) {}

  // Each binding is an argument of the primitive and the operand that it takes.
  using Bindings = std::vector<std::pair<int, int>>;

  void add(const dnnl::primitive_desc &description, const Bindings &bindings) {
    if (!description) throw Unsupported(kNoCode);
    Step &step = steps_.emplace_back(Step{dnnl::primitive(description), {}});
    for (const auto &[argument, operand] : bindings) {
      memories_.emplace_back(layout(operand), engine(), work_.start(operand));
      step.arguments.push_back({argument, memories_.back().get()});
    }
  }

  void swish(float beta, int x, int y) {
    add(dnnl::eltwise_forward::primitive_desc(engine(), dnnl::prop_kind::forward_inference,
                                              algorithm::eltwise_swish, layout(x), layout(y), beta,
                                              0.0F, {}, true),
        {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
  }

  void swish_backward(float beta, int x, int dy, int dx) {
    const dnnl::eltwise_forward::primitive_desc forward(engine(), dnnl::prop_kind::forward_training,
                                                        algorithm::eltwise_swish, layout(x),
                                                        layout(x), beta, 0.0F, {}, true);
    if (!forward) throw Unsupported(kNoCode);
    add(dnnl::eltwise_backward::primitive_desc(engine(), algorithm::eltwise_swish, layout(dx),
                                               layout(dy), layout(x), beta, 0.0F, forward, {},
                                               true),
        {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_DIFF_SRC, dx}});
  }

  void multiply(int a, int b, int y) {
    add(dnnl::binary::primitive_desc(engine(), algorithm::binary_mul, layout(a), layout(b),
                                     layout(y), {}, true),
        {{DNNL_ARG_SRC_0, a}, {DNNL_ARG_SRC_1, b}, {DNNL_ARG_DST, y}});
  }

  // Only the binary primitive has JIT code for post-ops, so max(gate, gate) stands in for a copy.
  // Without `up`, it is SiLU alone.
  void fused_swiglu(int gate, std::optional<int> up, int y) {
    dnnl::post_ops post;
    post.append_eltwise(algorithm::eltwise_swish, 1, 0);
    Bindings bindings{{DNNL_ARG_SRC_0, gate}, {DNNL_ARG_SRC_1, gate}, {DNNL_ARG_DST, y}};
    if (up) {
      post.append_binary(algorithm::binary_mul, layout(*up));
      bindings.emplace_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(1) | DNNL_ARG_SRC_1, *up);
    }
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(post);
    add(dnnl::binary::primitive_desc(engine(), algorithm::binary_max, layout(gate), layout(gate),
                                     layout(y), attributes, true),
        bindings);
  }

  void swiglu(int gate, int up, int y, bool fused) {
    if (fused) return fused_swiglu(gate, up, y);
    swish(1, gate, y);
    multiply(y, up, y);
  }

  void operator()() const {
    for (const auto &[primitive, arguments] : steps_) {
      dnnl::error::wrap_c_api(
          dnnl_primitive_execute(primitive.get(), stream_.get(), static_cast<int>(arguments.size()),
                                 arguments.data()),
          "oneDNN failed");
    }
  }

 private:
  struct Step {
    dnnl::primitive primitive;
    std::vector<dnnl_exec_arg_t> arguments;
  };

  [[nodiscard]] memory::desc layout(int operand) const {
    constexpr std::array kTypes{memory::data_type::f32, memory::data_type::f16,
                                memory::data_type::bf16, memory::data_type::s8};
    const memory::data_type type = kTypes.at(work_.cell.type->dtype - 1);
    if (work_.is_dense()) return {{1, work_.elements()}, type, memory::format_tag::ab};
    const sluice_output &view = work_.views[operand];
    return {{view.rows, view.cols}, type, memory::dims{view.row_stride, view.col_stride}};
  }

  const Workload &work_;
  dnnl::stream stream_{engine()};
  std::vector<memory> memories_;
  std::vector<Step> steps_;
};

Runner prepare(const Workload &work, bool fused) {
  omp_set_num_threads(work.cell.threads);
  const std::string &op = work.cell.name;
  Program program(work);
  if (op == "swiglu") {
    program.swiglu(0, 1, 2, fused);
  } else if (work.cell.codes != nullptr && op == "silu" && fused) {
    program.fused_swiglu(0, std::nullopt, 1);
  } else if ((op == "silu" || op == "swish") && !fused) {
    program.swish(op == "silu" ? 1 : testing::kSwishBeta, 0, 1);
  } else if ((op == "silu_backward" || op == "swish_backward") && !fused) {
    program.swish_backward(op == "silu_backward" ? 1 : testing::kSwishBeta, 0, 1, 2);
  } else if (op == "swiglu_backward") {
    program.multiply(1, 2, 3);
    program.swish_backward(1, 0, 3, 3);
    program.swiglu(0, 2, 4, fused);
  } else {
    throw Unsupported("no such operation");
  }
  return repeating(program);
}

std::string describe() {
  const dnnl::version_t &version = *dnnl::version();
  const memory::desc layout({1024}, memory::data_type::f32, memory::format_tag::a);
  const dnnl::eltwise_forward::primitive_desc swish(engine(), dnnl::prop_kind::forward_inference,
                                                    algorithm::eltwise_swish, layout, layout, 1.0F,
                                                    0.0F);
  return std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
         std::to_string(version.patch) + ", " + swish.impl_info_str();
}

const RegisterImplementation kSeparate([] {
  return Implementation{"onednn", describe,
                        [](const Workload &work) { return prepare(work, false); }};
});
const RegisterImplementation kFused([] {
  return Implementation{"onednn_fused", describe,
                        [](const Workload &work) { return prepare(work, true); }};
});

}  // namespace
}  // namespace sluice::bench
