#include "runtime/native/ThreadPool.h"

#include <csignal>
#include <future>
#include <gtest/gtest.h>
#include <latch>
#include <numeric>

namespace weft::runtime {

// The counts are plain integers, so that TSan checks what the pool promises of their order.
TEST(ThreadPools, RunEveryTaskOnceAndShowItsWritesToTheNextLoop) {
  for (int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    std::vector<int64_t> counts(67), copies(67);
    int64_t tasks = 0;
    for (int64_t loop = 0; loop < 400; ++loop) {
      int64_t count = loop % std::ssize(counts);
      pool.forEach(count, [&](int64_t task) { ++counts[task]; });
      pool.forEach(std::ssize(counts), [&](int64_t task) { copies[task] = counts.rbegin()[task]; });
      tasks += count;
      ASSERT_EQ(std::accumulate(copies.begin(), copies.end(), int64_t{0}), tasks);
      // Long enough for the workers to fall asleep.
      if (loop % 100 == 0)
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
}

// A signal handler that does not return stands for a scheduler that runs something else.
TEST(ThreadPools, FinishLoopsWhileAWorkerIsNotRunning) {
  static std::atomic<bool> isHeld;
  auto hold = [](int) {
    isHeld = true;
    while (isHeld)
      usleep(1000);
  };
  auto previous = std::signal(SIGUSR2, hold);
  ThreadPool pool(2);
  pthread_t caller = pthread_self(), worker{};
  std::latch bothAtWork(2);
  pool.forEach(2, [&](int64_t) {
    if (pthread_self() != caller)
      worker = pthread_self();
    bothAtWork.arrive_and_wait();
  });
  pthread_kill(worker, SIGUSR2);
  while (!isHeld)
    std::this_thread::yield();

  std::atomic<int64_t> tasks = 0;
  auto loops = std::async(std::launch::async, [&] {
    for (int loop = 0; loop < 10; ++loop)
      pool.forEach(7, [&](int64_t) { ++tasks; });
  });
  EXPECT_EQ(loops.wait_for(std::chrono::minutes(1)), std::future_status::ready);
  EXPECT_EQ(tasks, 70);
  isHeld = false;
  std::signal(SIGUSR2, previous);
}

} // namespace weft::runtime
