#include "runtime/native/ThreadPool.h"

#include <gtest/gtest.h>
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

} // namespace weft::runtime
