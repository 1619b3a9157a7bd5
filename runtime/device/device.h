// A GPU back end, as the rest of the runtime sees it.
#pragma once

#include <atomic>
#include <span>

#include "runtime/call.h"
#include "runtime/op.h"

namespace sluice {

inline constexpr size_t kMaxCustomOps = 64;
inline constexpr size_t kMaxDeviceOps = kOpCount + kMaxCustomOps;
inline constexpr int64_t kMaxBlocks = 65535;  // CUDA's limit, in y and in z

// Generated, each into its back end's archive; by Op::index.
namespace device_ops {
extern const std::span<const DeviceOp> cuda, opencl;
}

// A call's `data` fields, and the addresses that stand for them in its operands.
struct DeviceMemory {
  std::array<const void *, kMaxOperands> handles;
  std::array<Placement, kMaxOperands> placements;
};

// No function is pure or a destructor, since either would need libstdc++.
class Device {
 public:
  [[nodiscard]] virtual const char *name() const { return nullptr; }
  // Fills placements[index] from the handles up to that one.
  virtual sluice_status place(size_t index, bool /*is_output*/, DeviceMemory &memory) {
    memory.placements[index] = {reinterpret_cast<uintptr_t>(memory.handles[index]), UINTPTR_MAX};
    return SLUICE_OK;
  }
  // The address of host memory that a buffer is made from, which may be aligned to anything; or 0.
  [[nodiscard]] virtual uintptr_t skew(const void * /*handle*/) const { return 0; }
  // Compiles an op, by its index, unless that has been done. run() does so too.
  virtual sluice_status prepare(size_t /*op*/) { return SLUICE_ERROR_DRIVER; }
  virtual sluice_status run(const Op &, const Call &, const DeviceMemory &) {
    return SLUICE_ERROR_DRIVER;
  }
  virtual void release() {}

  [[nodiscard]] int last_error() const { return last_error_.load(std::memory_order_relaxed); }

  // Gives a custom op an index after the library's own: the same one at each call.
  sluice_status adopt(const DeviceOp &op, int &index) {
    for (size_t slot = 0; slot < adopted_.size(); ++slot) {
      const DeviceOp *holder = adopted_[slot].load(std::memory_order_relaxed);
      if (holder == nullptr && adopted_[slot].compare_exchange_strong(holder, &op)) holder = &op;
      if (holder != &op) continue;
      index = static_cast<int>(kOpCount + slot);
      return SLUICE_OK;
    }
    return SLUICE_ERROR_TOO_MANY_OPS;
  }

 protected:
  // From the back end's table, or among those adopted. Null if no op has the index yet.
  [[nodiscard]] const DeviceOp *op_at(std::span<const DeviceOp> table, size_t index) const {
    return index < kOpCount ? &table[index]
                            : adopted_[index - kOpCount].load(std::memory_order_relaxed);
  }
  void keep_error(int result) { last_error_.store(result, std::memory_order_relaxed); }

 private:
  std::atomic<int> last_error_ = 0;
  std::array<std::atomic<const DeviceOp *>, kMaxCustomOps> adopted_{};
};

}  // namespace sluice
