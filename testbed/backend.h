// The places a test can run: every CPU target and GPU back end that was built.
#pragma once

#include <memory>
#include <sluice/sluice.hpp>
#include <string>
#include <vector>

#include "testbed/buffer.h"
#include "testbed/operations.h"

namespace sluice::testing {

using Bits = std::vector<uint32_t>;

class Backend {
 public:
  virtual ~Backend() = default;

  // Runs the operation and leaves its effects in the views' buffers.
  virtual sluice_status run(const Operation &op, const std::vector<View> &views) = 0;
  [[nodiscard]] virtual sluice_context *context() const = 0;

  // Runs the operation on dense rows and returns its outputs. Throws if it is refused.
  std::vector<Bits> evaluate(const Operation &op, const ElementType &type,
                             const std::vector<Bits> &inputs);
};

std::vector<std::string> cpu_target_names();
std::vector<std::string> backend_names();

// Whether a status says that this machine cannot run a back end.
bool is_absent(sluice_status status);

// Throws sluice::Error where it cannot.
std::unique_ptr<Backend> open_backend(const std::string &name);

}  // namespace sluice::testing
