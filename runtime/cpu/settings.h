#pragma once

#include <sluice/sluice.h>

#include <algorithm>
#include <cstddef>
#include <optional>

#include "runtime/cpu/float_mode.h"

namespace sluice {

// Fewer elements than this do not repay waking a thread.
inline constexpr int64_t kTaskElements = 1 << 15;

struct CpuSettings {
  std::optional<size_t> streaming_threshold;  // in place of the target's own
  int threads = 1;
  sluice_parallel_for *parallel_for = nullptr;
  void *pool = nullptr;

  // Calls `task(index)` for each index below `count`, on the pool if there is more than one.
  template <typename Task>
  void for_each(int64_t count, Task task) const {
    if (threads == 1 || count == 1) {
      for (int64_t index = 0; index < count; ++index) run(task, index);
      return;
    }
    // A worker's own mode could round or flush its share differently.
    auto in_callers_mode = [&task, callers = float_mode()](int64_t index) {
      const uint64_t workers = float_mode();
      if (workers != callers) set_float_mode(callers);
      run(task, index);
      if (workers != callers) set_float_mode(workers);
    };
    parallel_for(
        pool, count,
        [](void *erased, int64_t index) {
          (*static_cast<decltype(in_callers_mode) *>(erased))(index);
        },
        &in_callers_mode);
  }

  // Shares out `count` items, which hold `elements` in all, as calls of `task(begin, end)`.
  template <typename Task>
  void for_ranges(int64_t count, int64_t elements, Task task) const {
    const int64_t tasks =
        std::clamp<int64_t>(elements / kTaskElements, 1, std::min<int64_t>(threads, count));
    for_each(tasks, [&](int64_t i) { task(count * i / tasks, count * (i + 1) / tasks); });
  }

 private:
  // Inlined, a task's buffers would take the stack twice when the pool runs it on this thread.
  [[gnu::noinline]] static void run(auto &task, int64_t index) { task(index); }
};

}  // namespace sluice
