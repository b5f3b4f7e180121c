#include "runtime/native/ThreadPool.h"

#include "runtime/native/Processor.h"

namespace weft::runtime {

namespace {

constexpr int kSpins = 1 << 8;
/// Yielding costs little on a core of one's own, and gives way on one that is shared.
constexpr int kYields = 1 << 10;
constexpr uint32_t kOpen = 1U << 31;

/// Returns the first value of `word` that passes `test`.
template <typename Test>
uint32_t await(const std::atomic<uint32_t> &word, Test test) {
  for (int tries = 0;; ++tries) {
    uint32_t value = word.load(std::memory_order_acquire);
    if (test(value))
      return value;
    if (tries < kSpins)
      pauseSpinning();
    else if (tries < kSpins + kYields)
      std::this_thread::yield();
    else
      word.wait(value);
  }
}

/// Subnormal numbers are many times slower, and unused lanes may hold any bits.
class FlushSubnormals {
public:
  FlushSubnormals() { setFloatMode(saved | kFlushSubnormals); }
  FlushSubnormals(const FlushSubnormals &) = delete;
  ~FlushSubnormals() { setFloatMode(saved); }

private:
  uint64_t saved = floatMode();
};

} // namespace

ThreadPool::ThreadPool(int threads) : shares(threads) {
  for (int thread = 1; thread < threads; ++thread)
    workers.emplace_back([this, thread] { serve(thread); });
}

ThreadPool::~ThreadPool() {
  isEnding = true;
  ++round;
  round.notify_all();
}

void ThreadPool::run(int64_t count, const void *closure, Task task) {
  FlushSubnormals flush;
  if (count <= 1 || workers.empty()) {
    for (int64_t index = 0; index < count; ++index)
      task(closure, index);
    return;
  }
  for (int thread = 0; thread < size(); ++thread) {
    shares[thread].next.store(count * thread / size(), std::memory_order_relaxed);
    shares[thread].end = count * (thread + 1) / size();
  }
  currentClosure = closure;
  currentTask = task;
  attendance = kOpen;
  ++round;
  round.notify_all();
  work(0);
  attendance -= kOpen;
  await(attendance, [](uint32_t working) { return working == 0; });
}

bool ThreadPool::tryToJoin() {
  for (uint32_t seen = attendance; seen >= kOpen;)
    if (attendance.compare_exchange_weak(seen, seen + 1))
      return true;
  return false;
}

void ThreadPool::work(int thread) {
  for (int step = 0; step < size(); ++step) {
    Share &share = shares[(thread + step) % size()];
    for (int64_t task = share.next++; task < share.end; task = share.next++)
      currentTask(currentClosure, task);
  }
}

void ThreadPool::serve(int thread) {
  FlushSubnormals flush;
  for (uint32_t seen = 0;;) {
    seen = await(round, [&](uint32_t current) { return current != seen; });
    if (isEnding)
      return;
    if (!tryToJoin())
      continue;
    work(thread);
    if (--attendance == 0)
      attendance.notify_one();
  }
}

} // namespace weft::runtime
