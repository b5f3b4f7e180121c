#include "runtime/support/Machine.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <sched.h>
#include <sstream>
#include <unistd.h>
#include <vector>

namespace weft::runtime {
namespace fs = std::filesystem;

static bool listsName(const std::string &commaList, const std::string &name) {
  return ("," + commaList + ",").find("," + name + ",") != std::string::npos;
}

/// The table of mounts spells a space or a backslash in octal, as `\040`.
static fs::path unescapeMount(std::string text) {
  for (size_t at = 0; (at = text.find('\\', at)) < text.size(); ++at)
    text.replace(at, 4, 1, static_cast<char>(std::stoi(text.substr(at + 1, 3), nullptr, 8)));
  return text;
}

/// This process's cgroup for a controller, by the type of its file system.
static std::map<std::string, fs::path> ownCgroups(const fs::path &root,
                                                  const std::string &controller) {
  std::map<std::string, fs::path> groups;
  std::ifstream lines(root / "proc/self/cgroup");
  std::string id, controllers, group;
  while (getline(lines, id, ':') && getline(lines, controllers, ':') && getline(lines, group))
    if (controllers.empty() || listsName(controllers, controller))
      groups[controllers.empty() ? "cgroup2" : "cgroup"] = group;
  return groups;
}

/// The folders of this process's cgroup and of the ancestors that it can see. A container often has
/// only its own part of the hierarchy mounted.
static std::vector<fs::path> cgroupFolders(const fs::path &root, const std::string &controller) {
  std::map<std::string, fs::path> groups = ownCgroups(root, controller);
  std::vector<fs::path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; getline(mounts, line);) {
    std::string skipped, top, place, type, options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> place;
    std::istringstream(line.substr(line.find(" - ") + 2)) >> type >> skipped >> options;
    if (!groups.contains(type) || (type == "cgroup" && !listsName(options, controller)))
      continue;
    fs::path below = groups[type].lexically_relative(unescapeMount(top));
    if (std::ranges::count(below, "..") > 0)
      continue;
    folders.push_back(root / unescapeMount(place).relative_path());
    for (const fs::path &part : below)
      folders.push_back(folders.back() / part);
  }
  return folders;
}

std::optional<int64_t> cpuQuota(const fs::path &root) {
  std::optional<int64_t> cores;
  for (const fs::path &folder : cgroupFolders(root, "cpu")) {
    int64_t quota = 0, period = 0;
    std::ifstream(folder / "cpu.max") >> quota >> period;
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
    if (quota > 0 && period > 0)
      cores = std::min(cores.value_or(INT64_MAX), (quota + period - 1) / period);
  }
  return cores;
}

int availableThreads(const fs::path &root, int processes) {
  int64_t cores = sysconf(_SC_NPROCESSORS_ONLN);
  cpu_set_t cpus;
  int64_t allowed = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : cores;
  int64_t share = std::min(cores, cpuQuota(root).value_or(cores)) / processes;
  return static_cast<int>(std::clamp<int64_t>(share, 1, allowed));
}

int64_t memoryLimit(const fs::path &root) {
  int64_t limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path &folder : cgroupFolders(root, "memory"))
    for (const char *name : {"memory.max", "memory.limit_in_bytes"})
      if (int64_t bytes = 0; std::ifstream(folder / name) >> bytes)
        limit = std::min(limit, bytes);
  return limit;
}

static int64_t statusOf(const std::string &process, std::string_view field) {
  std::ifstream status("/proc/" + process + "/status");
  int64_t value = 0;
  for (std::string word; status >> word;)
    if (word == field)
      status >> value;
  return value;
}

int64_t residentBytes() { return statusOf("self", "VmRSS:") * 1024; }

// Unlike getrusage, this forgets the process that launched this one.
int64_t peakResidentBytes() { return statusOf("self", "VmHWM:") * 1024; }

int parentOf(int process) { return static_cast<int>(statusOf(std::to_string(process), "PPid:")); }

} // namespace weft::runtime
