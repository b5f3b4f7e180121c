#include "runtime/parallel/ProcessManager.h"

#include "runtime/support/Machine.h"
#include "runtime/support/Messages.h"
#include "runtime/support/SharedLibrary.h"

#include <array>
#include <csignal>
#include <sstream>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

namespace weft::runtime {
namespace {

constexpr const char *kStoreKey = "weft-invitation";

/// mpirun or mpiexec, if it runs on this machine and so is an ancestor.
std::optional<int> findLauncher() {
  for (int process = getppid(); process > 1; process = parentOf(process)) {
    std::error_code ignored;
    std::string name =
        std::filesystem::read_symlink(formatted("/proc/{}/exe", process), ignored).filename();
    if (name == "orterun" || name == "prte" || name == "mpiexec.hydra")
      return process;
    if (name == "orted" || name == "prted" || name == "slurmstepd")
      break;
  }
  return std::nullopt;
}

/// The binary interface of PMIx 2 to 6, which Open MPI and `srun --mpi=pmix` serve.
class Pmix : public ProcessManager, SharedLibrary {
public:
  // Its plug-ins look for its symbols among the program's.
  Pmix()
      : SharedLibrary("libpmix.so.2", "this launcher's ranks need PMIx, from Debian's libpmix2",
                      RTLD_GLOBAL) {}

  std::string share(bool leads, const std::string &text) override {
    Process process;
    call("PMIx_Init", &process, nullptr, size_t{0});
    if (leads) {
      Value value{.type = kString, .text = text.c_str()};
      call("PMIx_Put", kGlobalScope, kStoreKey, &value);
      call("PMIx_Commit");
    }
    call("PMIx_Fence", nullptr, size_t{0}, nullptr, size_t{0});
    process.rank = 0;
    Value *found = nullptr;
    call("PMIx_Get", &process, kStoreKey, nullptr, size_t{0}, &found);
    return found->text;
  }

  void finish() override { call("PMIx_Finalize", nullptr, size_t{0}); }

  void requestAbort() override {
    call("PMIx_Abort", 1, "a rank cannot be reached", nullptr, size_t{0});
  }

private:
  struct Process {
    std::array<char, 256> job = {};
    uint32_t rank = 0;
  };
  struct Value {
    uint16_t type = 0;
    const char *text = nullptr;
    std::array<char, 16> restOfUnion = {};
  };
  static constexpr uint16_t kString = 3;
  static constexpr uint8_t kGlobalScope = 3;

  template <typename... Arguments>
  void call(const char *name, Arguments... arguments) const {
    if (int status = find<int (*)(Arguments...)>(name)(arguments...); status != 0)
      fail("the launcher refused {}: {}", name,
           find<const char *(*)(int)>("PMIx_Error_string")(status));
  }
};

/// Version 1 of PMI, which Hydra and `srun --mpi=pmi2` serve: lines of `key=value` on a socket.
class Pmi : public ProcessManager {
public:
  std::string share(bool leads, const std::string &text) override {
    ask("cmd=init pmi_version=1 pmi_subversion=1");
    std::string entry =
        formatted("kvsname={} key={}", field(ask("cmd=get_my_kvsname"), "kvsname"), kStoreKey);
    if (leads)
      ask(formatted("cmd=put {} value={}", entry, text));
    ask("cmd=barrier_in");
    return field(ask("cmd=get " + entry), "value");
  }

  void finish() override { ask("cmd=finalize"); }
  void requestAbort() override { ask("cmd=abort exitcode=1"); }

private:
  static std::string field(const std::string &reply, const std::string &key) {
    std::istringstream words(reply);
    for (std::string word; words >> word;)
      if (word.starts_with(key + "="))
        return word.substr(key.size() + 1);
    return "";
  }

  [[noreturn]] static void refuseClosed() {
    fail("the launcher's PMI_FD is closed; it serves one 'train' each time that it is started");
  }

  std::string ask(const std::string &request) const {
    std::string line = request + "\n", reply;
    if (send(socket, line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line))
      refuseClosed();
    for (char next = 0; next != '\n'; reply += next)
      if (recv(socket, &next, 1, 0) != 1)
        refuseClosed();
    if (std::string status = field(reply, "rc"); !status.empty() && status != "0")
      fail("the launcher refused '{}': {}", field(request, "cmd"), reply);
    return reply;
  }

  static int findSocket() {
    const char *text = std::getenv("PMI_FD");
    return text ? static_cast<int>(std::strtol(text, nullptr, 10)) : -1;
  }

  int socket = findSocket();
};

} // namespace

void ProcessManager::abort() {
  // Even when asked to abort, most launchers wait for their daemons until TCP gives up, a quarter
  // of an hour later. Only what a user would do stops that: Ctrl-C, again and again.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  if (std::optional<int> launcher = findLauncher()) {
    while (kill(*launcher, SIGINT) == 0)
      std::this_thread::sleep_for(kAbortTime / 20);
    return;
  }
  // A request would have the launcher kill a rank that is still doing that.
  std::this_thread::sleep_for(kAbortTime / 2);
  requestAbort();
}

std::unique_ptr<ProcessManager> ProcessManager::open(const Placement &place) {
  if (place.channel == Placement::Channel::Pmix)
    return std::make_unique<Pmix>();
  if (place.channel == Placement::Channel::Pmi)
    return std::make_unique<Pmi>();
  return nullptr;
}

} // namespace weft::runtime
