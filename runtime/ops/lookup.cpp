#include "runtime/dispatch.h"

sluice_status sluice_lookup(const sluice_context *context, sluice_input x,
                            const sluice_table *table, sluice_output y) {
  using namespace sluice;
  if (table == nullptr) return SLUICE_ERROR_NULL_POINTER;
  const int dtype = dtype_code(*table);
  if (dtype != SLUICE_I8 && dtype != SLUICE_U8) return SLUICE_ERROR_UNSUPPORTED_DTYPE;
  // A copy, in case the output lies over the table.
  std::array<float, kMaxParameters> results;
  static_assert(sizeof results == sizeof table->results);
  std::memcpy(results.data(), table->results, sizeof results);

  Executor executor(context);
  const Views<1, 1> views{{&x}, {&y}};
  if (dtype_code(x) == dtype && executor.run_if_short(ops::lookup, views, results))
    return SLUICE_OK;
  return executor.dispatch(ops::lookup, views, results, [&](size_t, const auto &view) {
    return expect_form(view, dtype, x.rows, x.cols);
  });
}
