// Large calls must reach the kernels that bypass the cache. Results cannot show that, so these
// tests make a page of the output read-only and look at the instruction that first writes to it.
#include "tests/backend_test.h"

#ifdef __x86_64__

#include <sys/mman.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <deque>

namespace sluice::testing {
namespace {

constexpr int64_t kPage = 4096;
constexpr int64_t kLine = 64;

// MOVNTPS, MOVNTPD or MOVNTDQ, given that it is a store.
bool is_non_temporal(const uint8_t *code) {
  while (*code == 0x66 || (*code & 0xf0) == 0x40) ++code;  // operand size, and REX
  const auto opcode_at = [&](int i) { return code[i] == 0x2b || code[i] == 0xe7; };
  switch (*code) {
    case 0x0f: return opcode_at(1);  // SSE
    case 0xc5: return opcode_at(2);  // short VEX
    case 0xc4: return opcode_at(3);  // long VEX
    case 0x62: return opcode_at(4);  // EVEX
    default: return false;
  }
}

std::atomic<std::byte *> watched_page;
std::atomic<const uint8_t *> first_writer;

void note_writer(int /*signal*/, siginfo_t * /*info*/, void *context) {
  const greg_t address = static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];
  first_writer = std::bit_cast<const uint8_t *>(address);
  mprotect(watched_page, kPage, PROT_READ | PROT_WRITE);
}

class Streaming : public BackendTest {
 protected:
  // A tuning may have found that some kernel is faster without streaming.
  void SetUp() override {
    BackendTest::SetUp();
    const std::string untuned = std::get<0>(GetParam()) + "-untuned";
    if (backend != nullptr &&
        sluice_context_set_target(backend->context(), untuned.c_str()) != SLUICE_OK)
      GTEST_SKIP() << "this build has a default tuning in place of the untuned kernels";
  }

  void set_threshold(size_t bytes) {
    ASSERT_EQ(sluice_context_set_streaming_threshold(backend->context(), bytes), SLUICE_OK);
  }

  // A view for each operand, in a buffer that starts on a page and lives until the next call.
  std::vector<View> views_for(const Operation &op, int64_t rows, int64_t cols, int64_t row_stride,
                              int64_t offset) {
    buffers_.clear();
    std::vector<View> views;
    for (int k = 0; k < op.operands(); ++k) {
      Buffer &buffer =
          buffers_.emplace_back(type, offset + 2 * rows * row_stride, Buffer::Guard::before);
      views.push_back({&buffer, rows, cols, row_stride, 1, offset});
    }
    return views;
  }

  // Whether the page that holds the middle of a row of an output is first written past the cache.
  bool streams(const Operation &op, const std::vector<View> &views, int output, int64_t row) {
    const View &view = views[op.inputs + output];
    watched_page = view.buffer->data + view.index(row, view.cols / 2) * type.size / kPage * kPage;
    first_writer = nullptr;
    // The handler runs once, so that any other fault still ends the test.
    struct sigaction action{};
    struct sigaction previous{};
    action.sa_sigaction = note_writer;
    action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
    EXPECT_EQ(sigaction(SIGSEGV, &action, &previous), 0);
    EXPECT_EQ(mprotect(watched_page, kPage, PROT_READ), 0);
    EXPECT_EQ(backend->run(op, views), SLUICE_OK);
    sigaction(SIGSEGV, &previous, nullptr);
    if (first_writer == nullptr) throw std::logic_error("the output was not written");
    return is_non_temporal(first_writer);
  }

  const int64_t long_row = 3 * kPage / type.size;  // its middle page is clear of both edges

 private:
  std::deque<Buffer> buffers_;
};

TEST_P(Streaming, LongRowsAtEveryAlignment) {
  set_threshold(0);
  for (const Operation &op : operations()) {
    for (int64_t offset = 0; offset < kLine / type.size; ++offset) {
      // The second row starts at another place in its cache line, and so do the inputs.
      std::vector<View> views = views_for(op, 2, long_row + 1, long_row + 5, offset);
      for (int k = 0; k < op.inputs; ++k) views[k].offset = k + 1;
      for (int output = 0; output < op.outputs; ++output) {
        for (const int64_t row : {0, 1}) {
          ASSERT_TRUE(streams(op, views, output, row))
              << op.name << ", offset " << offset << ", output " << output << ", row " << row;
        }
      }
    }
  }
}

TEST_P(Streaming, ShortRowsThatStartOnCacheLines) {
  set_threshold(0);
  for (const Operation &op : operations()) {
    EXPECT_TRUE(streams(op, views_for(op, 32, 512, 1024, 0), 0, 16)) << op.name;
  }
}

TEST_P(Streaming, InterleavedGateAndUp) {
  set_threshold(0);
  for (const Operation &op : {swiglu(), swiglu_backward()}) {
    for (int64_t offset = 0; offset < kLine / type.size; offset += op.outputs) {
      std::vector<View> views = views_for(op, 1, long_row, long_row + 1, offset);
      for (int first = 0; first + 1 < op.operands(); first += 3) {
        views[first].col_stride = 2;
        views[first + 1] = views[first];
        ++views[first + 1].offset;
      }
      ASSERT_TRUE(streams(op, views, 0, 0)) << op.name << ", offset " << offset;
    }
  }
}

TEST_P(Streaming, StartsAtTheThreshold) {
  for (const Operation &op : operations()) {
    const std::vector<View> views = views_for(op, 1, long_row, long_row, 0);
    const size_t bytes = op.outputs * long_row * type.size;
    set_threshold(bytes);
    EXPECT_TRUE(streams(op, views, 0, 0)) << op.name;
    set_threshold(bytes + 1);
    EXPECT_FALSE(streams(op, views, 0, 0)) << op.name;
  }
}

TEST_P(Streaming, NeverInPlace) {
  set_threshold(0);
  const View view = views_for(silu(), 1, long_row, long_row, 0)[0];
  EXPECT_FALSE(streams(silu(), {view, view}, 0, 0));
}

std::vector<std::string> streaming_targets() {
  std::vector<std::string> names = cpu_target_names();
  std::erase_if(names, [](const std::string &name) {
    return name != "avx512" && name != "avx2" && name != "baseline";
  });
  return names;
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Streaming);
INSTANTIATE_TEST_SUITE_P(, Streaming, every_type_on(streaming_targets()), backend_test_name);

}  // namespace
}  // namespace sluice::testing

#endif
