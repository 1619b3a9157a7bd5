// A call fits a fibre's small stack, and one that does not fit stops at the guard page.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>

#include "tests/every_call.h"

namespace sluice::testing {
namespace {

constexpr size_t kPromisedBytes = 32 << 10;

// A stack, with one guard page below it and then other memory, as fibre libraries lay them out. A
// forked child shares it.
class Fibre {
 public:
  explicit Fibre(size_t bytes)
      : bytes_(bytes),
        memory_(static_cast<std::byte *>(mmap(nullptr, kNeighbour + page_ + bytes,
                                              PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                                              -1, 0))) {
    EXPECT_EQ(mprotect(memory_ + kNeighbour, page_, PROT_NONE), 0);
  }
  Fibre(const Fibre &) = delete;
  Fibre &operator=(const Fibre &) = delete;
  ~Fibre() { munmap(memory_, kNeighbour + page_ + bytes_); }

  void run(const std::function<void()> &work) {
    static const std::function<void()> *current;
    current = &work;
    ucontext_t caller;
    ucontext_t fibre;
    getcontext(&fibre);
    fibre.uc_stack = {.ss_sp = memory_ + kNeighbour + page_, .ss_size = bytes_};
    fibre.uc_link = &caller;
    makecontext(&fibre, [] { (*current)(); }, 0);
    swapcontext(&caller, &fibre);
  }

  [[nodiscard]] bool neighbour_is_untouched() const {
    return std::all_of(memory_, memory_ + kNeighbour, [](std::byte b) { return b == std::byte{}; });
  }

 private:
  static constexpr size_t kNeighbour = 64 << 10;
  size_t page_ = sysconf(_SC_PAGESIZE);
  size_t bytes_;
  std::byte *memory_;
};

using Stack = BackendTest;

void in_turn(void * /*pool*/, int64_t count, sluice_task *task, void *argument) {
  for (int64_t index = 0; index < count; ++index) task(argument, index);
}

TEST_P(Stack, EveryCallFitsIn32KiB) {
  check(sluice_context_set_parallel_for(backend->context(), 2, in_turn, nullptr));
  check(sluice_context_set_streaming_threshold(backend->context(), 200 << 10));
  Fibre fibre(kPromisedBytes);
  for (const CallLayout &layout :
       {CallLayout{1, 7}, CallLayout{3, 14336}, CallLayout{6, 14337, 28680, 2},
        CallLayout{9999, 7, 9}, CallLayout{300, 300, 1, 300}, CallLayout{3, 24000}}) {
    for_every_call(*backend, type, layout, random, [&](AnyCall &call) {
      fibre.run([&] { EXPECT_EQ(call.run(), SLUICE_OK) << call; });
    });
  }
  EXPECT_TRUE(fibre.neighbour_is_untouched());
}

TEST_P(Stack, AnOverflowStopsAtTheGuardPage) {
  int faults = 0;
  for_every_call(*backend, type, {3, 100, 300, 3}, random, [&](AnyCall &call) {
    check(call.run());  // so that the dynamic linker needs no stack later
    Fibre fibre(4 << 10);
    const pid_t child = fork();
    if (child == 0) {
      const rlimit no_core_file{};
      setrlimit(RLIMIT_CORE, &no_core_file);
      close(STDERR_FILENO);  // where an emulator would report the fault
      fibre.run([&] { _exit(call.run()); });
    }
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    const bool faulted = WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV;
    faults += faulted ? 1 : 0;
    EXPECT_TRUE(faulted || status == 0) << call;
    EXPECT_TRUE(fibre.neighbour_is_untouched()) << call;
  });
  EXPECT_GT(faults, 0) << "no call overflowed, so the stack should be smaller";
}

INSTANTIATE_TEST_SUITE_P(, Stack, every_type_on(cpu_target_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
