// A shared library that holds Sluice.
#include <array>
#include <sluice/sluice.hpp>

extern "C" float engine_silu(float x) {
  std::array values{x};
  sluice::silu(values, values);
  return values[0];
}
