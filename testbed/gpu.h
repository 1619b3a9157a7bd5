// A GPU as a user of Sluice would hold it: a context, a stream or queue, and memory.
#pragma once

#include <functional>
#include <memory>
#include <sluice/sluice.hpp>
#include <string>

namespace sluice::testing {

class Gpu {
 public:
  using Memory = std::shared_ptr<void>;  // what a view's `data` takes

  virtual ~Gpu() = default;

  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual sluice_context *context() const = 0;
  // Another, on the same stream or queue, with every kernel compiled.
  [[nodiscard]] Context create_context() const {
    Context created = create_lazy_context();
    check(sluice_context_prepare(created.get()));
    return created;
  }
  [[nodiscard]] virtual Context create_lazy_context() const = 0;
  virtual Memory allocate(size_t bytes) = 0;
  // These three wait for all that came before.
  virtual void upload(void *to, const void *from, size_t bytes) = 0;
  virtual void download(void *to, const void *from, size_t bytes) = 0;
  virtual void finish() = 0;
  virtual void enqueue_copy(void *to, const void *from, size_t bytes) = 0;
};

bool is_gpu(const std::string &target);

// The first device of its kind, opened once. Throws sluice::Error where there is none.
Gpu &open_gpu(const std::string &target);

}  // namespace sluice::testing
