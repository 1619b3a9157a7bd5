// Creating a context for a device, and loading its driver.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <new>

#include "runtime/context.h"
#include "runtime/device/device.h"

namespace sluice {

// A driver's shared library. It is never closed: drivers run threads of their own.
class DriverLibrary {
 public:
  explicit DriverLibrary(const char *name) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {}

  template <typename Function>
  bool find(const char *name, Function *&function) const {
    function = handle_ == nullptr ? nullptr : reinterpret_cast<Function *>(dlsym(handle_, name));
    return function != nullptr;
  }

 private:
  void *handle_;
};

// Makes a context that owns a Backend, opened with `args`.
template <typename Backend, typename... Args>
sluice_status create_device_context(sluice_context **context, Args... args) {
  sluice_status status = sluice_context_create(context);
  if (status != SLUICE_OK) return status;
  status = SLUICE_ERROR_OUT_OF_MEMORY;
  if (void *memory = std::malloc(sizeof(Backend))) {
    auto *backend = new (memory) Backend;
    (*context)->device = backend;
    status = backend->open(args...);
  }
  if (status != SLUICE_OK) {
    sluice_context_destroy(*context);
    *context = nullptr;
  }
  return status;
}

}  // namespace sluice
