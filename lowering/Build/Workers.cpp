#include "lowering/Build/Workers.h"

#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace weft {

std::optional<size_t> runInChildren(size_t jobs, unsigned parallel,
                                    llvm::function_ref<bool(size_t)> job) {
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
    pid_t child = wait(&status);
    if (child < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "cannot wait for a process");
    if (auto ended = running.extract(child); ended && status != 0)
      failed = ended.mapped();
  }
  return failed;
}

} // namespace weft
