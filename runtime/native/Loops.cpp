// What autoscheduled kernels need of Halide's runtime, besides its allocator.

#include "runtime/native/Loops.h"

#include "runtime/support/Messages.h"

#include <HalideRuntime.h>
#include <cstdlib>

namespace weft::runtime {

ThreadPool *&LoopThreads::current() {
  thread_local ThreadPool *pool = nullptr;
  return pool;
}

/// A kernel has no way to unwind.
[[noreturn]] static void abandonRun(const std::string &message) {
  tell("error: " + message);
  std::_Exit(1);
}

} // namespace weft::runtime

using weft::runtime::abandonRun;
using weft::runtime::LoopThreads;

extern "C" int weft_refuse_sizes() {
  abandonRun("an autoscheduled kernel cannot run at these sizes");
}

extern "C" int halide_do_par_for(void *context, halide_task_t task, int min, int size,
                                 uint8_t *closure) {
  auto run = [&](int64_t index) {
    if (task(context, min + static_cast<int>(index), closure) != 0)
      weft_refuse_sizes();
  };
  if (weft::runtime::ThreadPool *pool = LoopThreads::current(); pool && size > 1) {
    LoopThreads busy(nullptr);
    pool->forEach(size, run);
  } else {
    for (int index = 0; index < size; ++index)
      run(index);
  }
  return 0;
}

extern "C" int halide_error_out_of_memory(void * /*context*/) {
  abandonRun("an autoscheduled kernel ran out of memory");
}

extern "C" int halide_error_buffer_allocation_too_large(void * /*context*/, const char * /*name*/,
                                                        uint64_t size, uint64_t /*limit*/) {
  abandonRun("an autoscheduled kernel would store a tensor of " +
             weft::runtime::formatBytes(static_cast<double>(size)) + ", which is too large");
}
