#include "testbed/buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace sluice::testing {

Buffer::Buffer(const ElementType &type, int64_t count, Guard guard) : type(type), count(count) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = (bytes() + page - 1) / page * page;
  mapped_bytes_ = usable + 2 * page;
  mapping_ =
      mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  data = static_cast<std::byte *>(mapping_) + page;
  if (mprotect(data, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  if (guard == Guard::after) data += usable - bytes();
}

Buffer::~Buffer() { munmap(mapping_, mapped_bytes_); }

}  // namespace sluice::testing
