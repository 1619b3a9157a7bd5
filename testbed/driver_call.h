// Calls a driver's function by name, so that tests and benchmarks start where it is missing.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace sluice::testing {

inline void *driver_function(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_NOW);
  void *function = handle == nullptr ? nullptr : dlsym(handle, name);
  if (function == nullptr) throw std::runtime_error(std::string("no ") + name + " in " + library);
  return function;
}

inline void check_driver(int result, const char *name) {
  if (result != 0) throw std::runtime_error(name + (" returned " + std::to_string(result)));
}

}  // namespace sluice::testing
