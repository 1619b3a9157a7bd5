#include "runtime/cpu/features.h"
#include "runtime/dispatch.h"

namespace {

// Asking the CPU takes microseconds. Only one target has a lookup feature, so one answer serves.
bool has_lookup_feature(sluice::TargetChoice target) {
  static constinit std::atomic<int> remembered = -1;
  if (target.status() != SLUICE_OK) return false;
  const char *feature = sluice::kCpuTargets[target.index()].lookup_feature;
  if (*feature == '\0') return false;
  if (remembered.load(std::memory_order_relaxed) < 0) {
    remembered.store(sluice::cpu_supports(feature) ? 1 : 0, std::memory_order_relaxed);
  }
  return remembered.load(std::memory_order_relaxed) == 1;
}

}  // namespace

sluice_status sluice_lookup(const sluice_context *context, sluice_input x,
                            const sluice_table *table, sluice_output y) {
  using namespace sluice;
  if (table == nullptr) return SLUICE_ERROR_NULL_POINTER;
  const int dtype = dtype_of(*table);
  if (dtype != SLUICE_I8 && dtype != SLUICE_U8) return SLUICE_ERROR_UNSUPPORTED_DTYPE;
  // A copy, in case the output lies over the table.
  std::array<float, kMaxParameters> results;
  static_assert(sizeof results == sizeof table->results);
  std::memcpy(results.data(), table->results, sizeof results);

  Executor executor(context);
  if (has_lookup_feature(executor.settings.cpu_target())) executor.alternative = kExtendedLookup;
  const Views<1, 1> views{{&x}, {&y}};
  if (dtype_of(x) == dtype && executor.run_if_short(ops::lookup, views, results)) return SLUICE_OK;
  return executor.dispatch(ops::lookup, views, results, [&](size_t, const auto &view) {
    return expect_form(view, dtype, x.rows, x.cols);
  });
}
