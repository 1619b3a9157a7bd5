// The Python package's calls into the library. Each returns false if its tensors must be copied
// first.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <sluice/cuda.h>
#include <sys/mman.h>

#include <bit>
#include <map>
#include <sluice/sluice.hpp>

#include "runtime/python/collapse.h"

namespace sluice::python {
namespace {

namespace nb = nanobind;

// A CUDA device or -1, its stream, and the CPU's threads.
using Place = std::tuple<int, uintptr_t, int>;
using Tensors = std::vector<Tensor>;
using Gating = std::array<float, 4>;
using Quantization = std::tuple<float, int32_t>;

// The first call for a device must have its CUDA context current.
sluice_context *cuda_context([[maybe_unused]] int device, [[maybe_unused]] uintptr_t stream) {
#ifdef SLUICE_HAS_cuda
  // Never destroyed, since CUDA may have shut down by then.
  static std::map<int, sluice_context *> contexts;
  sluice_context *&context = contexts[device];
  if (context == nullptr) check(sluice_cuda_context_create(nullptr, nullptr, &context));
  check(sluice_cuda_context_set_stream(context, std::bit_cast<CUstream_st *>(stream)));
  return context;
#else
  throw std::runtime_error("this Sluice was built without its CUDA back end");
#endif
}

// `call` takes a context and returns a status.
bool run(const Place &place, const auto &call) {
  const auto [device, stream, threads] = place;
  if (device >= 0) {
    // It only enqueues, and the GIL keeps another thread from changing the stream meanwhile.
    check(call(cuda_context(device, stream)));
    return true;
  }
  thread_local Context context;
  context.set_threads(threads);
  const nb::gil_scoped_release release;
  check(call(context.get()));
  return true;
}

sluice_input in(const sluice_output &view) { return sluice_as_input(view); }
sluice_gating gating_of(const Gating &g) { return {g[0], g[1], g[2], g[3]}; }

// Defines `name(place, tensors, parameters...)` from `call(context, views, parameters...)`.
template <typename... Parameters>
void define(nb::module_ &module, const char *name, size_t operands, auto call,
            std::optional<Views> (*flatten)(const Tensors &) = collapse) {
  module.def(name,
             [=](const Place &place, const Tensors &tensors, const Parameters &...parameters) {
               if (tensors.size() != operands)
                 throw std::invalid_argument("the number of outputs is wrong");
               const std::optional<Views> views = flatten(tensors);
               return views && run(place, [&](const sluice_context *context) {
                        return call(context, *views, parameters...);
                      });
             });
}

sluice_output beta_view(const Tensor &beta, const ChannelViews &found) {
  const auto &[address, dtype, shape, strides] = beta;
  const int64_t count = shape.at(0);
  return {std::bit_cast<void *>(address),
          static_cast<sluice_dtype>(dtype),
          found.by_col ? 1 : count,
          found.by_col ? count : 1,
          strides.at(0),
          strides.at(0),
          0};
}

bool learnable_swish(const Place &place, const Tensors &tensors, const Tensor &beta, size_t axis) {
  const auto found = collapse_around(tensors, axis);
  return found && run(place, [&](const sluice_context *context) {
           return sluice_learnable_swish(context, in(found->views.at(0)),
                                         in(beta_view(beta, *found)), found->views.at(1));
         });
}

bool learnable_swish_backward(const Place &place, const Tensors &tensors, const Tensor &beta,
                              const Tensor &dbeta, size_t axis,
                              const std::function<uintptr_t(int64_t)> &allocate_floats) {
  const auto found = collapse_around(tensors, axis);
  return found && run(place, [&](const sluice_context *context) {
           const Views &v = found->views;
           const sluice_input betas = in(beta_view(beta, *found));
           int64_t floats = 0;
           check(sluice_learnable_swish_workspace(context, in(v.at(0)), betas, &floats));
           void *workspace = floats == 0 ? nullptr : std::bit_cast<void *>(allocate_floats(floats));
           // Allocating ran Python, which may have let another thread change the stream.
           if (floats > 0) cuda_context(std::get<0>(place), std::get<1>(place));
           return sluice_learnable_swish_backward(context, in(v[0]), betas, in(v.at(1)), v.at(2),
                                                  beta_view(dbeta, *found), workspace, floats);
         });
}

sluice_table table_of(int dtype, const Quantization &x, float beta, const Quantization &y) {
  sluice_table table;
  check(sluice_swish_table(static_cast<sluice_dtype>(dtype), {std::get<0>(x), std::get<1>(x)}, beta,
                           {std::get<0>(y), std::get<1>(y)}, &table));
  return table;
}

// Only advice, so a refusal does not matter.
void advise_huge_pages(uintptr_t address, size_t bytes) {
  const size_t to_page = -address % 65536;
  madvise(std::bit_cast<void *>(address + to_page), (bytes - to_page) / 65536 * 65536,
          MADV_HUGEPAGE);
}

void define_operations(nb::module_ &m) {
  define(m, "silu", 2, [](auto *c, auto &v) { return sluice_silu(c, in(v[0]), v[1]); });
  define<float>(m, "swish", 2,
                [](auto *c, auto &v, float beta) { return sluice_swish(c, in(v[0]), beta, v[1]); });
  define<Gating>(m, "swiglu", 3, [](auto *c, auto &v, const Gating &g) {
    const sluice_gating gating = gating_of(g);
    return sluice_swiglu(c, in(v[0]), in(v[1]), &gating, v[2]);
  });
  define(m, "silu_backward", 3,
         [](auto *c, auto &v) { return sluice_silu_backward(c, in(v[0]), in(v[1]), v[2]); });
  define<float>(m, "swish_backward", 3, [](auto *c, auto &v, float beta) {
    return sluice_swish_backward(c, in(v[0]), beta, in(v[1]), v[2]);
  });
  define<Gating>(m, "swiglu_backward", 5, [](auto *c, auto &v, const Gating &g) {
    const sluice_gating gating = gating_of(g);
    return sluice_swiglu_backward(c, in(v[0]), in(v[1]), &gating, in(v[2]), v[3], v[4]);
  });
  define<sluice_table>(m, "lookup", 2, [](auto *c, auto &v, const sluice_table &table) {
    return sluice_lookup(c, in(v[0]), &table, v[1]);
  });
  define<Gating, float>(
      m, "swiglu_quantize_static", 3, [](auto *c, auto &v, const Gating &g, float scale) {
        const sluice_gating gating = gating_of(g);
        return sluice_swiglu_quantize_static(c, in(v[0]), in(v[1]), &gating, scale, v[2]);
      });
  define<Gating, int32_t, bool>(
      m, "swiglu_quantize_dynamic", 4,
      [](auto *c, auto &v, const Gating &g, int32_t group, bool power_of_two) {
        const sluice_gating gating = gating_of(g);
        return sluice_swiglu_quantize_dynamic(c, in(v[0]), in(v[1]), &gating,
                                              {group, power_of_two ? 1 : 0}, v[2], v[3]);
      },
      collapse_rows);
  m.def("learnable_swish", learnable_swish);
  m.def("learnable_swish_backward", learnable_swish_backward);
}

}  // namespace
}  // namespace sluice::python

NB_MODULE(_core, m) {
  using namespace sluice::python;
  const nb::exception<sluice::Error> error(m, "Error", PyExc_ValueError);
  const nb::class_<sluice_table> table(m, "Table");
  define_operations(m);
  m.def("swish_table", table_of);
  m.def("advise_huge_pages", advise_huge_pages);
  m.def("target", [] { return sluice::target(); });
  m.def("open_cuda", [](int device) { cuda_context(device, 0); });
  m.def("gating_presets", [] {
    return std::bit_cast<std::array<Gating, 3>>(
        std::array{sluice_gating_default(), sluice_gating_gpt_oss(), sluice_gating_deepseek_v4()});
  });
}
