// Sluice for C++20: takes spans and containers, deduces their types and throws on failure.
#pragma once

#include <sluice/sluice.h>

#include <concepts>
#include <cstdint>
#include <memory>
#include <ranges>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace sluice {

class Error : public std::runtime_error {
 public:
  explicit Error(sluice_status status)
      : std::runtime_error(sluice_status_message(status)), status_(status) {}
  [[nodiscard]] sluice_status status() const { return status_; }

 private:
  sluice_status status_;
};

inline void check(sluice_status status) {
  if (status != SLUICE_OK) throw Error(status);
}

// Storage for the narrow floating-point types.
struct f16 {
  uint16_t bits;
};
struct bf16 {
  uint16_t bits;
};

struct fp8 {
  uint8_t bits;
};
struct fp4x2 {
  uint8_t bits;
};
struct e8m0 {
  uint8_t bits;
};

// Specialise this to pass a type of your own.
template <typename T>
struct dtype_of;
template <>
struct dtype_of<float> : std::integral_constant<sluice_dtype, SLUICE_F32> {};
template <>
struct dtype_of<f16> : std::integral_constant<sluice_dtype, SLUICE_F16> {};
template <>
struct dtype_of<bf16> : std::integral_constant<sluice_dtype, SLUICE_BF16> {};
template <>
struct dtype_of<int8_t> : std::integral_constant<sluice_dtype, SLUICE_I8> {};
template <>
struct dtype_of<uint8_t> : std::integral_constant<sluice_dtype, SLUICE_U8> {};
template <>
struct dtype_of<fp8> : std::integral_constant<sluice_dtype, SLUICE_FP8_E4M3> {};
template <>
struct dtype_of<fp4x2> : std::integral_constant<sluice_dtype, SLUICE_FP4_E2M1X2> {};
template <>
struct dtype_of<e8m0> : std::integral_constant<sluice_dtype, SLUICE_E8M0> {};
template <>
struct dtype_of<int32_t> : std::integral_constant<sluice_dtype, SLUICE_I32> {};
#if defined(__FLT16_MAX__) && (defined(__clang__) || __GNUC__ >= 13 || defined(__x86_64__))
template <>
struct dtype_of<_Float16> : std::integral_constant<sluice_dtype, SLUICE_F16> {};
#endif
#ifdef __STDCPP_BFLOAT16_T__
template <>
struct dtype_of<decltype(0.0bf16)> : std::integral_constant<sluice_dtype, SLUICE_BF16> {};
#endif

template <typename T>
concept Storable = requires { dtype_of<std::remove_const_t<T>>::value; };

// Elements in rows and columns, as in the C API.
template <Storable T>
struct Matrix {
  T *data;
  int64_t rows, cols, row_stride, col_stride = 1, offset = 0;
};

template <typename R>
concept Contiguous = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                     Storable<std::ranges::range_value_t<R>>;

// A range as dense rows of `cols` elements. Throws unless they divide it.
template <Contiguous R>
auto matrix(R &&range, int64_t cols) {
  const auto size = static_cast<int64_t>(std::ranges::size(range));
  if (cols < 0) throw Error(SLUICE_ERROR_NEGATIVE_SHAPE);
  if (cols == 0 ? size != 0 : size % cols != 0) throw Error(SLUICE_ERROR_SHAPE_MISMATCH);
  using T = std::remove_reference_t<std::ranges::range_reference_t<R>>;
  return Matrix<T>{std::ranges::data(range), cols == 0 ? 0 : size / cols, cols, cols};
}

// The two halves, each `cols` wide, of rows laid out [first... | second...].
template <Contiguous R>
auto packed(R &&range, int64_t cols) {
  auto first = matrix(range, cols);
  if (first.rows % 2 != 0) throw Error(SLUICE_ERROR_SHAPE_MISMATCH);
  first.rows /= 2;
  first.row_stride = first.rows == 0 ? 0 : 2 * cols;
  auto second = first;
  second.offset = cols;
  return std::pair(first, second);
}

// The same for rows laid out [first, second, first, second...].
template <Contiguous R>
auto interleaved(R &&range, int64_t cols) {
  auto halves = packed(range, cols);
  halves.first.col_stride = halves.second.col_stride = 2;
  halves.second.offset = 1;
  return halves;
}

// Owns a sluice_context, and converts to a pointer to it.
class Context {
 public:
  Context() {
    sluice_context *created = nullptr;
    check(sluice_context_create(&created));
    context_.reset(created);
  }
  explicit Context(sluice_context *owned) : context_(owned) {}

  void set_target(const char *name) { check(sluice_context_set_target(get(), name)); }
  void set_streaming_threshold(size_t bytes) {
    check(sluice_context_set_streaming_threshold(get(), bytes));
  }

  void set_precision(sluice_precision precision) {
    check(sluice_context_set_precision(get(), precision));
  }
  void set_threads(int threads) { check(sluice_context_set_threads(get(), threads)); }
  void set_parallel_for(int threads, sluice_parallel_for *parallel_for, void *pool) {
    check(sluice_context_set_parallel_for(get(), threads, parallel_for, pool));
  }

  [[nodiscard]] sluice_context *get() const { return context_.get(); }
  operator const sluice_context *() const { return get(); }

 private:
  struct Destroy {
    void operator()(sluice_context *context) const { sluice_context_destroy(context); }
  };
  std::unique_ptr<sluice_context, Destroy> context_;
};

inline const char *target(const sluice_context *context = nullptr) {
  const char *name = nullptr;
  check(sluice_context_target(context, &name));
  return name;
}

namespace detail {

template <Storable T>
Matrix<T> as_matrix(const Matrix<T> &matrix) {
  return matrix;
}

template <Contiguous R>
auto as_matrix(R &&range) {
  using T = std::remove_reference_t<std::ranges::range_reference_t<R>>;
  const auto size = static_cast<int64_t>(std::ranges::size(range));
  return Matrix<T>{std::ranges::data(range), 1, size, size};
}

template <typename A>
using Pointee = std::remove_pointer_t<decltype(as_matrix(std::declval<A &>()).data)>;

template <typename View, typename A>
View view(A &tensor) {
  const auto m = as_matrix(tensor);
  constexpr sluice_dtype kDtype = dtype_of<std::remove_const_t<Pointee<A>>>::value;
  return {m.data, kDtype, m.rows, m.cols, m.row_stride, m.col_stride, m.offset};
}

sluice_input in(auto &tensor) { return view<sluice_input>(tensor); }
sluice_output out(auto &tensor) { return view<sluice_output>(tensor); }

// A range with a value for each row or expert is a column to the C API.
template <typename View>
View column(View view) {
  if (view.rows != 1) return view;
  std::swap(view.rows, view.cols);
  std::swap(view.row_stride, view.col_stride);
  return view;
}

}  // namespace detail

// A Matrix, or a contiguous range taken as one row.
template <typename A>
concept Tensor = requires(A &tensor) { detail::as_matrix(tensor); };

// A writable tensor with the element type of the inputs.
template <typename A, typename... Inputs>
concept OutputFor =
    Tensor<A> &&
    (std::same_as<detail::Pointee<A>, std::remove_const_t<detail::Pointee<Inputs>>> && ...);

template <Tensor X, OutputFor<X> Y>
void silu(X &&x, Y &&y, const sluice_context *context = nullptr) {
  check(sluice_silu(context, detail::in(x), detail::out(y)));
}

template <Tensor X, OutputFor<X> Y>
void swish(X &&x, float beta, Y &&y, const sluice_context *context = nullptr) {
  check(sluice_swish(context, detail::in(x), beta, detail::out(y)));
}

template <Tensor G, Tensor U, OutputFor<G, U> Y>
void swiglu(G &&gate, U &&up, const sluice_gating &gating, Y &&y,
            const sluice_context *context = nullptr) {
  check(sluice_swiglu(context, detail::in(gate), detail::in(up), &gating, detail::out(y)));
}

template <Tensor G, Tensor U, OutputFor<G, U> Y>
void swiglu(G &&gate, U &&up, Y &&y, const sluice_context *context = nullptr) {
  check(sluice_swiglu(context, detail::in(gate), detail::in(up), nullptr, detail::out(y)));
}

template <Tensor X, Tensor D, OutputFor<X, D> G>
void silu_backward(X &&x, D &&dy, G &&dx, const sluice_context *context = nullptr) {
  check(sluice_silu_backward(context, detail::in(x), detail::in(dy), detail::out(dx)));
}

template <Tensor X, Tensor D, OutputFor<X, D> G>
void swish_backward(X &&x, float beta, D &&dy, G &&dx, const sluice_context *context = nullptr) {
  check(sluice_swish_backward(context, detail::in(x), beta, detail::in(dy), detail::out(dx)));
}

template <Tensor G, Tensor U, Tensor D, OutputFor<G, U, D> DG, OutputFor<G> DU>
void swiglu_backward(G &&gate, U &&up, const sluice_gating &gating, D &&dy, DG &&dgate, DU &&dup,
                     const sluice_context *context = nullptr) {
  check(sluice_swiglu_backward(context, detail::in(gate), detail::in(up), &gating, detail::in(dy),
                               detail::out(dgate), detail::out(dup)));
}

template <Tensor G, Tensor U, Tensor D, OutputFor<G, U, D> DG, OutputFor<G> DU>
void swiglu_backward(G &&gate, U &&up, D &&dy, DG &&dgate, DU &&dup,
                     const sluice_context *context = nullptr) {
  swiglu_backward(gate, up, sluice_gating_default(), dy, dgate, dup, context);
}

// A range of betas is one row, so it gives a single beta or one for each column of a matrix.
template <Tensor X, Tensor B, OutputFor<X> Y>
void learnable_swish(X &&x, B &&beta, Y &&y, const sluice_context *context = nullptr) {
  check(sluice_learnable_swish(context, detail::in(x), detail::in(beta), detail::out(y)));
}

template <Tensor X, Tensor B, Tensor D, OutputFor<X, D> G, OutputFor<B> DB>
void learnable_swish_backward(X &&x, B &&beta, D &&dy, G &&dx, DB &&dbeta,
                              const sluice_context *context = nullptr, void *workspace = nullptr,
                              int64_t workspace_floats = 0) {
  check(sluice_learnable_swish_backward(context, detail::in(x), detail::in(beta), detail::in(dy),
                                        detail::out(dx), detail::out(dbeta), workspace,
                                        workspace_floats));
}

template <Storable T>
sluice_table swish_table(sluice_quantization x, float beta, sluice_quantization y) {
  sluice_table table;
  check(sluice_swish_table(dtype_of<T>::value, x, beta, y, &table));
  return table;
}

template <Storable T>
sluice_table silu_table(sluice_quantization x, sluice_quantization y) {
  return swish_table<T>(x, 1, y);
}

template <Tensor X, OutputFor<X> Y>
void lookup(X &&x, const sluice_table &table, Y &&y, const sluice_context *context = nullptr) {
  check(sluice_lookup(context, detail::in(x), &table, detail::out(y)));
}

template <Tensor G, Tensor U, Tensor Q>
void swiglu_quantize(G &&gate, U &&up, const sluice_gating &gating, float scale, Q &&q,
                     const sluice_context *context = nullptr) {
  check(sluice_swiglu_quantize_static(context, detail::in(gate), detail::in(up), &gating, scale,
                                      detail::out(q)));
}

template <Tensor G, Tensor U, Tensor Q, Tensor S>
void swiglu_quantize(G &&gate, U &&up, const sluice_gating &gating, sluice_scaling scaling, Q &&q,
                     S &&scales, const sluice_context *context = nullptr) {
  check(sluice_swiglu_quantize_dynamic(context, detail::in(gate), detail::in(up), &gating, scaling,
                                       detail::out(q), detail::out(scales)));
}

// Builds a sluice_swiglu_options. It holds views, so the tensors must outlive it.
class SwigluOptions {
 public:
  SwigluOptions &gating(const sluice_gating &gating) {
    gating_ = gating;
    return *this;
  }
  SwigluOptions &weights(Tensor auto &&weights) {
    options_.weights = detail::column(detail::in(weights));
    return *this;
  }
  SwigluOptions &counts(Tensor auto &&counts) {
    options_.counts = detail::column(detail::in(counts));
    return *this;
  }
  SwigluOptions &scale(float scale) {
    options_.scale = scale;
    return *this;
  }
  SwigluOptions &scale(Tensor auto &&scale) {
    options_.scale_tensor = detail::column(detail::in(scale));
    return *this;
  }
  SwigluOptions &scales(Tensor auto &&scales, sluice_scaling scaling,
                        sluice_scale_layout layout = SLUICE_SCALES_ROW_MAJOR) {
    options_.scales = detail::out(scales);
    options_.scaling = scaling;
    options_.scale_layout = layout;
    return *this;
  }

  // The result points into this object.
  [[nodiscard]] sluice_swiglu_options get() const {
    sluice_swiglu_options options = options_;
    options.gating = &gating_;
    return options;
  }

 private:
  sluice_gating gating_ = sluice_gating_default();
  sluice_swiglu_options options_{};
};

template <Tensor G, Tensor U, Tensor Y>
void fused_swiglu(G &&gate, U &&up, const SwigluOptions &options, Y &&y,
                  const sluice_context *context = nullptr) {
  const sluice_swiglu_options all = options.get();
  check(sluice_fused_swiglu(context, detail::in(gate), detail::in(up), &all, detail::out(y)));
}

template <Tensor G, Tensor U, Tensor D, OutputFor<G, U, D> DG, OutputFor<G> DU>
void fused_swiglu_backward(G &&gate, U &&up, const SwigluOptions &options, D &&dy, DG &&dgate,
                           DU &&dup, const sluice_context *context = nullptr) {
  const sluice_swiglu_options all = options.get();
  check(sluice_fused_swiglu_backward(context, detail::in(gate), detail::in(up), &all,
                                     detail::in(dy), detail::out(dgate), detail::out(dup),
                                     nullptr));
}

template <Tensor G, Tensor U, Tensor D, OutputFor<G, U, D> DG, OutputFor<G> DU, Tensor DW>
void fused_swiglu_backward(G &&gate, U &&up, const SwigluOptions &options, D &&dy, DG &&dgate,
                           DU &&dup, DW &&dweights, const sluice_context *context = nullptr) {
  const sluice_swiglu_options all = options.get();
  const sluice_output sums = detail::column(detail::out(dweights));
  check(sluice_fused_swiglu_backward(context, detail::in(gate), detail::in(up), &all,
                                     detail::in(dy), detail::out(dgate), detail::out(dup), &sums));
}

template <Storable Scale>
int64_t scales_length(sluice_scale_layout layout, int64_t rows, int64_t groups) {
  int64_t length = 0;
  check(sluice_scales_length(layout, dtype_of<Scale>::value, rows, groups, &length));
  return length;
}

}  // namespace sluice
