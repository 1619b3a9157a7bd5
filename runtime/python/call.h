// One call into the library: it reads the operands, allocates the results, and runs the kernel.
#pragma once

#include <sluice/sluice.hpp>

#include "runtime/python/collapse.h"
#include "runtime/python/pytorch.h"

namespace sluice::python {

// What Python calls sluice.Error.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws a Refusal in Python's terms, unless the status is SLUICE_OK.
void require_success(sluice_status status);

// The inputs come first, then the outputs; the views have the same order.
class Call {
 public:
  // The first input decides the framework and the device.
  Call(const char *name, nb::handle first);

  // Refuses an array that is of another framework or device.
  [[nodiscard]] Array read(const char *name, nb::handle object) const;
  [[nodiscard]] Array empty(Extents shape, sluice_dtype dtype) const;
  // The array itself if it is row-major and of that type, and otherwise a copy that is.
  [[nodiscard]] Array row_major(const Array &array, sluice_dtype dtype) const;
  // `out`, which must have this shape and type. If it is None, a new array.
  [[nodiscard]] Array output(nb::handle out, Extents shape, sluice_dtype dtype) const;
  [[nodiscard]] const Array &operator[](size_t k) const { return arrays_[k]; }

  // Copies then leave out the rows past these row-major counts, which must outlive the call.
  void set_counts(const Array &counts) { counts_ = &counts; }

  void add_input(Array array);
  void add_input_like_first(const char *name, nb::handle object);
  nb::object add_output(Array array);
  // `out` must be like input `model`. If it is None, a new array is.
  nb::object add_output_like(size_t model, nb::handle out);

  // Gives the views to collapse(), collapse_rows() or the like. Where the strides need too many
  // dimensions, `use` gets views of row-major copies.
  void with_views(const auto &flatten, const auto &use) {
    if (const std::optional<Views> views = flatten(arrays())) return use(*views);
    const auto originals = arrays_;
    for (size_t k = 0; k < count_; ++k) {
      if (k < inputs_ && arrays_[k].is_row_major()) continue;
      arrays_[k] = empty(originals[k].shape, originals[k].dtype);
      if (k < inputs_) copy_live_rows(originals[k], arrays_[k]);
    }
    const std::optional<Views> views = flatten(arrays());
    if (!views) throw std::logic_error("row-major arrays did not collapse to two dimensions");
    use(*views);
    for (size_t k = inputs_; k < count_; ++k) copy_live_rows(arrays_[k], originals[k]);
  }

  // `kernel` takes a context and returns a status.
  void launch(const auto &kernel) const {
    // A GPU call only enqueues, and the GIL keeps other threads from changing its stream meanwhile.
    if (arrays_[0].device != kCpu) return require_success(kernel(cuda_context(arrays_[0].device)));
    // Releasing the GIL and asking for the thread count would take as long as a short row.
    if (arrays_[0].size() < kSmallCall) return require_success(kernel(kCallingThread));
    const sluice_context *context = cpu_context();
    const nb::gil_scoped_release release;
    require_success(kernel(context));
  }

  // `kernel` takes a context and the views.
  void run(const auto &flatten, const auto &kernel) {
    with_views(flatten, [&](const Views &views) {
      launch([&](const sluice_context *context) { return kernel(context, views); });
    });
  }

 private:
  static constexpr int64_t kSmallCall = 8192;
  static constexpr const sluice_context *kCallingThread = nullptr;

  [[nodiscard]] std::span<const Array> arrays() const { return {arrays_.data(), count_}; }
  [[nodiscard]] const sluice_context *cpu_context() const;
  [[nodiscard]] Array read_like(size_t model, const char *name, nb::handle object) const;
  void copy_live_rows(const Array &from, const Array &to) const;

  const Framework &framework_;
  const char *first_name_;
  std::array<Array, kMaxArrays> arrays_;
  size_t inputs_ = 0, count_ = 0;
  const Array *counts_ = nullptr;
};

// Begins a call whose first input is of a type that the arithmetic takes.
struct Arithmetic : Call {
  Arithmetic(const char *name, nb::handle first) : Call(name, first) {
    if (!is_floating((*this)[0].dtype)) checks().attr("floating")(name, first);
  }
};

}  // namespace sluice::python
