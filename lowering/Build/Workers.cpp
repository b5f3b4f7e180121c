#include "lowering/Build/Workers.h"

#include "llvm/Support/thread.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace weft {

namespace {

constexpr unsigned kStackBytes = 8 << 20;
constexpr int kHeapStepBytes = 16 << 20;

double secondsOf(timeval time) {
  return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
}

class Children {
public:
  Children(size_t jobs, llvm::function_ref<bool(size_t)> job) : jobs(jobs), job(job) {}
  Children(const Children &) = delete;
  /// None outlives a failure of the parent's.
  ~Children() {
    for (pid_t child : llvm::make_first_range(running))
      waitpid(child, nullptr, 0);
  }

  void startUpTo(unsigned parallel) {
    while (next < jobs && !failed && running.size() < parallel) {
      pid_t child = fork();
      if (child < 0)
        throw std::system_error(errno, std::generic_category(), "cannot start a process");
      if (child == 0)
        _exit(runOnFreshHeap() ? 0 : 1);
      running[child] = next++;
    }
  }

  /// False if none is running.
  bool awaitOne(llvm::function_ref<void(size_t, double)> ended) {
    if (running.empty())
      return false;
    int status = 0;
    rusage usage{};
    pid_t child = wait4(-1, &status, 0, &usage);
    if (child < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "cannot wait for a process");
    auto entry = running.extract(child);
    if (entry && status != 0)
      failed = entry.mapped();
    if (entry && ended)
      ended(entry.mapped(), secondsOf(usage.ru_utime) + secondsOf(usage.ru_stime));
    return true;
  }

  std::optional<size_t> failed;

private:
  /// A new thread gets a heap of its own. The parent's is full of small holes, more of them in a
  /// deeper model, and each that a child fills costs it the copy of a page.
  bool runOnFreshHeap() const {
    mallopt(M_TOP_PAD, kHeapStepBytes);
    bool succeeded = false;
    llvm::thread(std::optional(kStackBytes), [&] { succeeded = job(next); }).join();
    return succeeded;
  }

  size_t jobs, next = 0;
  llvm::function_ref<bool(size_t)> job;
  std::map<pid_t, size_t> running;
};

} // namespace

std::optional<size_t> runInChildren(size_t jobs, unsigned parallel,
                                    llvm::function_ref<bool(size_t)> job,
                                    llvm::function_ref<void(size_t, double)> ended,
                                    llvm::function_ref<void()> meanwhile) {
  Children children(jobs, job);
  if (meanwhile) {
    children.startUpTo(parallel - 1);
    meanwhile();
  }
  do
    children.startUpTo(parallel);
  while (children.awaitOne(ended));
  return children.failed;
}

} // namespace weft
