// Threads change no bit, whoever provides them.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "tests/every_call.h"
#include "tests/float_mode.h"
#include "tests/layout_test.h"
#include "tests/learnable_test.h"

namespace sluice::testing {
namespace {

using Threads = LayoutTest;

// A caller's pool: it counts its tasks and runs them last to first, each on a new thread.
void backwards(void *tasks, int64_t count, sluice_task *task, void *argument) {
  *static_cast<int64_t *>(tasks) += count;
  std::vector<std::jthread> threads;
  while (count-- > 0) threads.emplace_back(task, argument, count);
}

TEST_P(Threads, GiveTheSameBitsInAnyLayout) {
  ASSERT_EQ(sluice_context_set_streaming_threshold(backend->context(), 1 << 18), SLUICE_OK);
  int threads = 1;
  for (const Operation &op : operations()) {
    ASSERT_EQ(sluice_context_set_threads(backend->context(), 2 + threads++ % 4), SLUICE_OK);
    expect_same_as_dense_with(op, [&] { return view(1, 170001, 0, 1); });
    expect_same_as_dense_with(op, [&] { return view(7, 19001, 19011, 1); });
    expect_same_as_dense_with(op, [&] { return view(1001, 99, 200, 2); });
    // The first operand is transposed, and a second input has one value for each row.
    std::vector<View> views{view(1500, 49, 1, 1500)};
    while (std::ssize(views) < op.operands())
      views.push_back(views.size() == 1 && op.inputs > 1 ? view(1500, 49, 1, 0)
                                                         : view(1500, 49, 49, 1));
    expect_same_as_dense(op, views);
  }
}

TEST_P(Threads, OneLongRowUsesThemAllAndASmallCallNone) {
  int64_t tasks = 0;
  ASSERT_EQ(sluice_context_set_parallel_for(backend->context(), 5, backwards, &tasks), SLUICE_OK);
  expect_same_as_dense_with(silu(), [&] { return view(1, 14336, 0, 1); });
  EXPECT_EQ(tasks, 0);
  expect_same_as_dense_with(silu(), [&] { return view(1, 200001, 0, 1); });
  EXPECT_EQ(tasks, 5);
}

TEST_P(Threads, DoNotChangeTheLearnableResults) {
  for (const LearnableShape &shape :
       {LearnableShape{1, 300001, 1, 1}, LearnableShape{2000, 100, 1, 100},
        LearnableShape{20, 9001, 1, 9001}, LearnableShape{9, 30000, 3, 1},
        LearnableShape{600, 400, 200, 1}, LearnableShape{1, 70000, 1, 70000},
        LearnableShape{400, 200, 1, 200}, LearnableShape{3000, 49, 1000, 1},
        LearnableShape{30003, 4, 3, 1}}) {
    LearnableCall call(*backend, type, shape, random);
    const auto results = [&](int threads) {
      int64_t tasks = 0;
      check(sluice_context_set_parallel_for(backend->context(), threads, backwards, &tasks));
      Bits bits;
      for (const bool backward : {false, true}) {
        check(backward ? call.backward() : call.forward());
        for (const Buffer *output : {&call.result, &call.dbeta}) {
          for (int64_t i = 0; i < output->count && (backward || output == &call.result); ++i)
            bits.push_back(output->get(i));
        }
      }
      EXPECT_EQ(tasks > 0, threads > 1);
      return bits;
    };
    const Bits alone = results(1);
    for (const int threads : {2, 3, 7})
      EXPECT_TRUE(results(threads) == alone) << shape << " on " << threads;
  }
}

// A pool whose worker has a mode of its own, and notices if a task changes that.
void with_own_mode(void *workers_mode, int64_t count, sluice_task *task, void *argument) {
  std::jthread([=] {
    const uint64_t mode = *static_cast<uint64_t *>(workers_mode);
    write_float_mode(mode);
    for (int64_t index = 0; index < count; ++index) {
      task(argument, index);
      EXPECT_EQ(read_float_mode(), mode);
    }
  }).join();
}

TEST_P(Threads, TasksRunInTheCallersFloatingPointMode) {
  const uint64_t usual = read_float_mode();
  constexpr uint64_t kUnusual = kRoundUpward | kFlushToZero;
  for_every_call(*backend, type, {66, 1000}, random, [&](AnyCall &call) {
    for (int64_t i = 0; i < call.first_input().count && call.first_input().type.size > 1; i += 97)
      call.first_input().set(i, type.encode(-95));
    // OpenMP's threads start in the mode of their first caller.
    check(sluice_context_set_threads(backend->context(), 2));
    check(call.run());
    for (const uint64_t callers : {uint64_t{0}, kUnusual}) {
      const auto results = [&] {
        const ChangedFloatMode changed(callers);
        check(call.run());
        return call.results();
      };
      check(sluice_context_set_threads(backend->context(), 1));
      const Bits alone = results();
      check(sluice_context_set_threads(backend->context(), 2));
      EXPECT_TRUE(results() == alone) << call << " on OpenMP";
      uint64_t workers = usual | (kUnusual ^ callers);
      check(sluice_context_set_parallel_for(backend->context(), 2, with_own_mode, &workers));
      EXPECT_TRUE(results() == alone) << call << " on a pool";
    }
  });
}

TEST_P(Threads, ConcurrentCallersShareAThreadedContext) {
  const std::vector<Bits> inputs{random_values(type, 100000, 0, random)};
  const std::vector<Bits> expected = backend->evaluate(silu(), type, inputs);
  ASSERT_EQ(sluice_context_set_threads(backend->context(), 3), SLUICE_OK);
  std::vector<std::jthread> callers(3);
  for (std::jthread &caller : callers) {
    caller = std::jthread([&] {
      for (int i = 0; i < 3; ++i) EXPECT_TRUE(backend->evaluate(silu(), type, inputs) == expected);
    });
  }
}

TEST_P(Threads, AForkedChildDoesNotHang) {
  ASSERT_EQ(sluice_context_set_threads(backend->context(), 2), SLUICE_OK);
  const std::vector<Bits> inputs{random_values(type, 100000, 0, random)};
  const std::vector<Bits> expected = backend->evaluate(silu(), type, inputs);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(backend->evaluate(silu(), type, inputs) == expected ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST_P(Threads, BadCountsAreRefused) {
  for (const int threads : {0, -1, SLUICE_MAX_THREADS + 1}) {
    EXPECT_EQ(sluice_context_set_threads(backend->context(), threads), SLUICE_ERROR_THREAD_COUNT);
  }
  EXPECT_EQ(sluice_context_set_parallel_for(backend->context(), 2, nullptr, nullptr),
            SLUICE_ERROR_NULL_POINTER);
}

INSTANTIATE_TEST_SUITE_P(, Threads, every_type_on(cpu_target_names()), backend_test_name);

}  // namespace
}  // namespace sluice::testing
