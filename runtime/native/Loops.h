#pragma once

#include "runtime/native/ThreadPool.h"

#include <utility>

namespace weft::runtime {

/// While it lives, the parallel loops inside this thread's compiled kernels run on `pool`, which
/// must have nothing else to do. With no pool they run in order.
class LoopThreads {
public:
  explicit LoopThreads(ThreadPool *pool) : outer(std::exchange(current(), pool)) {}
  LoopThreads(const LoopThreads &) = delete;
  ~LoopThreads() { current() = outer; }

  static ThreadPool *&current();

private:
  ThreadPool *outer;
};

} // namespace weft::runtime
