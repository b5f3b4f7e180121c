#include "runtime/support/Machine.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sched.h>
#include <unistd.h>
#include <vector>

namespace weft::runtime {
namespace fs = std::filesystem;

/// The folders of this process's cgroup and of its ancestors, in both versions of the hierarchy.
static std::vector<fs::path> cgroupFolders(const std::string &controller) {
  std::vector<fs::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  std::string id, controllers, group;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, group)) {
    if (!controllers.empty() &&
        ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    folders.push_back(fs::path("/sys/fs/cgroup") / controllers);
    for (const fs::path &part : fs::path(group).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

int availableThreads() {
  cpu_set_t cpus;
  int64_t threads = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus)
                                                                   : sysconf(_SC_NPROCESSORS_ONLN);
  for (const fs::path &folder : cgroupFolders("cpu")) {
    int64_t quota = 0, period = 0;
    std::ifstream(folder / "cpu.max") >> quota >> period;
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
    if (quota > 0 && period > 0)
      threads = std::min(threads, (quota + period - 1) / period);
  }
  return static_cast<int>(threads);
}

int64_t memoryLimit() {
  int64_t limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path &folder : cgroupFolders("memory"))
    for (const char *name : {"memory.max", "memory.limit_in_bytes"})
      if (int64_t bytes = 0; std::ifstream(folder / name) >> bytes)
        limit = std::min(limit, bytes);
  return limit;
}

int64_t peakResidentBytes() {
  // Unlike getrusage, this forgets the process that launched this one.
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:")
      status >> kibibytes;
  return kibibytes * 1024;
}

} // namespace weft::runtime
