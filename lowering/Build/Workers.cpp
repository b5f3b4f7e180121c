#include "lowering/Build/Workers.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace weft {

static double secondsOf(timeval time) {
  return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
}

std::optional<size_t> runInChildren(size_t jobs, unsigned parallel,
                                    llvm::function_ref<bool(size_t)> job,
                                    llvm::function_ref<void(size_t, double)> ended) {
  std::map<pid_t, size_t> running;
  std::optional<size_t> failed;
  size_t next = 0;
  while (!running.empty() || (next < jobs && !failed)) {
    if (next < jobs && !failed && running.size() < parallel) {
      pid_t child = fork();
      if (child < 0)
        throw std::system_error(errno, std::generic_category(), "cannot start a process");
      if (child == 0)
        _exit(job(next) ? 0 : 1);
      running[child] = next++;
      continue;
    }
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
  }
  return failed;
}

} // namespace weft
