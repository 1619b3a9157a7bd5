// Creating a context for a device, and loading its driver.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <initializer_list>
#include <new>

#include "runtime/context.h"
#include "runtime/device/device.h"
#include "runtime/device/failure.h"

namespace sluice {

// A driver's shared library. It is never closed: drivers run threads of their own.
class DriverLibrary {
 public:
  // Takes the first name that loads.
  explicit DriverLibrary(std::initializer_list<const char *> names) {
    for (const char *name : names) {
      handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (name == *names.begin()) record_failure("dlopen", dlerror(), 0);
    }
  }

  template <typename Function>
  bool find(const char *name, Function *&function) const {
    if (handle_ == nullptr) return false;
    function = reinterpret_cast<Function *>(dlsym(handle_, name));
    if (function == nullptr) record_failure("dlsym", dlerror(), 0);
    return function != nullptr;
  }

 private:
  void *handle_ = nullptr;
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
