#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace weft::runtime {

/// Runs the tasks of one loop at a time. Kernels follow each other within microseconds, so workers
/// spin for a while before they sleep. A loop waits only for the workers that have joined it: on a
/// busy machine the others may not run for milliseconds.
class ThreadPool {
public:
  /// The caller's thread is one of `threads`.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool &) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(shares.size()); }

  /// Calls `body(task)` for every task below `count`, and returns when all are done.
  template <typename Body>
  void forEach(int64_t count, const Body &body) {
    run(count, &body,
        [](const void *closure, int64_t task) { (*static_cast<const Body *>(closure))(task); });
  }

private:
  using Task = void (*)(const void *closure, int64_t task);

  /// Neighbouring tasks share operands, so each thread starts on a run of its own.
  struct alignas(64) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  void run(int64_t count, const void *closure, Task task);
  bool tryToJoin();
  void work(int thread);
  void serve(int thread);

  std::vector<Share> shares;
  const void *currentClosure = nullptr;
  Task currentTask = nullptr;
  std::atomic<bool> isEnding = false;
  alignas(64) std::atomic<uint32_t> round = 0;
  /// How many workers are in the loop. The top bit is set while more may join.
  alignas(64) std::atomic<uint32_t> attendance = 0;
  std::vector<std::jthread> workers;
};

} // namespace weft::runtime
