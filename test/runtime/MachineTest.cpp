#include "runtime/support/Machine.h"

#include "test/runtime/Support.h"

#include <sched.h>
#include <thread>

namespace weft::runtime {
namespace {

/// The folder stands for the root of a machine.
class Cgroups : public FolderTest {
protected:
  void put(const std::string &name, const std::string &text) const {
    create_directories(Path(path(name)).parent_path());
    write(name, text + "\n");
  }

  /// `top` is the part of the hierarchy that is mounted.
  void mount(const std::string &top, const std::string &place, const std::string &kind) {
    mounts += "\n31 20 0:26 " + top + " " + place + " rw,nosuid shared:9 - " + kind;
    put("proc/self/mountinfo", mounts);
  }

  void joinVersion2(const std::string &group) {
    mount("/", "/sys/fs/cgroup", "cgroup2 cgroup2 rw,nsdelegate");
    put("proc/self/cgroup", "0::" + group);
  }

  void limitVersion1(const std::string &folder, int quota) const {
    put(folder + "/cpu.cfs_quota_us", std::to_string(quota));
    put(folder + "/cpu.cfs_period_us", "100000");
  }

  std::optional<int64_t> quota() const { return cpuQuota(path("")); }

private:
  std::string mounts = "20 1 8:1 / / rw - ext4 /dev/sda1 rw";
};

TEST_F(Cgroups, NoneMeansNoQuota) {
  EXPECT_EQ(quota(), std::nullopt);
  joinVersion2("/");
  put("sys/fs/cgroup/cpu.max", "max 100000");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(Cgroups, AFractionIsRoundedUp) {
  joinVersion2("/");
  for (auto [text, cores] :
       {std::pair{"1000 100000", 1}, {"150000 100000", 2}, {"150000 50000", 3}}) {
    put("sys/fs/cgroup/cpu.max", text);
    EXPECT_EQ(quota(), cores) << text;
  }
}

TEST_F(Cgroups, TheTightestAncestorDecides) {
  joinVersion2("/pods/pod:1/job");
  put("sys/fs/cgroup/pods/cpu.max", "800000 100000");
  put("sys/fs/cgroup/pods/pod:1/cpu.max", "300000 100000");
  put("sys/fs/cgroup/pods/pod:1/job/cpu.max", "max 100000");
  put("sys/fs/cgroup/pods/other/cpu.max", "100000 100000");
  EXPECT_EQ(quota(), 3);
}

TEST_F(Cgroups, Version1HasAHierarchyForEachController) {
  mount("/", "/sys/fs/cgroup/unified", "cgroup2 cgroup2 rw");
  mount("/", "/sys/fs/cgroup/cpuset", "cgroup cgroup rw,cpuset");
  // Some kernels list the controllers in another order than the folder's name has.
  mount("/", "/sys/fs/cgroup/cpu,cpuacct", "cgroup cgroup rw,cpuacct,cpu");
  put("proc/self/cgroup", "4:cpuacct,cpu:/batch/job\n3:cpuset:/other\n0::/");
  limitVersion1("sys/fs/cgroup/cpu,cpuacct", -1);
  limitVersion1("sys/fs/cgroup/cpu,cpuacct/other", 100000);
  EXPECT_EQ(quota(), std::nullopt);
  limitVersion1("sys/fs/cgroup/cpu,cpuacct/batch", 450000);
  EXPECT_EQ(quota(), 5);
}

TEST_F(Cgroups, AContainerSeesOnlyItsOwnPart) {
  mount(R"(/machine/my\134x2dbox)", R"(/my\040groups)", "cgroup cgroup ro,cpu");
  mount("/machine/neighbour", "/neighbour", "cgroup cgroup ro,cpu");
  put("proc/self/cgroup", R"(2:cpu:/machine/my\x2dbox/job)");
  limitVersion1("neighbour", 100000);
  limitVersion1("my groups", 600000);
  EXPECT_EQ(quota(), 6);
  limitVersion1("my groups/job", 200000);
  EXPECT_EQ(quota(), 2);
}

TEST_F(Cgroups, LimitMemoryInBothVersions) {
  int64_t physical = memoryLimit(path(""));
  joinVersion2("/job");
  put("sys/fs/cgroup/job/memory.max", "max");
  EXPECT_EQ(memoryLimit(path("")), physical);
  put("sys/fs/cgroup/job/memory.max", "4096000");
  EXPECT_EQ(memoryLimit(path("")), 4096000);

  mount("/", "/memory", "cgroup cgroup rw,memory");
  put("proc/self/cgroup", "4:memory:/job");
  put("memory/memory.limit_in_bytes", "9223372036854771712");
  put("memory/job/memory.limit_in_bytes", "8192000");
  EXPECT_EQ(memoryLimit(path("")), 8192000);
}

TEST_F(Cgroups, ThreadsFollowTheLesserOfQuotaAndAffinity) {
  joinVersion2("/");
  put("sys/fs/cgroup/cpu.max", "50000 100000");
  EXPECT_EQ(availableThreads(path("")), 1);

  put("sys/fs/cgroup/cpu.max", "900000000 100000");
  std::jthread([&] {
    cpu_set_t cpus;
    ASSERT_EQ(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
    EXPECT_EQ(availableThreads(path("")), CPU_COUNT(&cpus));
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    ASSERT_EQ(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
    EXPECT_EQ(availableThreads(path("")), 1);
  }).join();
}

} // namespace
} // namespace weft::runtime
