#include "tools/weft/CrashGuard.h"

#include "lowering/Build/PassSequence.h"
#include "runtime/support/Failure.h"

#include <csignal>
#include <unistd.h>

namespace weft::tools {

namespace {

std::string faultCause = "this is a fault in Weft, not in the model";
pid_t guardedProcess = 0;

void reportCrash(int signal) {
  // The parent reports a kernel's process. The handler was reset, so this ends it.
  if (getpid() != guardedProcess) {
    raise(signal);
    return;
  }
  llvm::StringRef pass = runningPass();
  for (llvm::StringRef part : std::initializer_list<llvm::StringRef>{
           "error: ", pass.empty() ? "the compiler" : pass, " cannot go on; ", faultCause, "\n"})
    std::ignore = write(STDERR_FILENO, part.data(), part.size());
  _exit(runtime::kUserFault);
}

} // namespace

void guardAgainstCrashes(std::string cause) {
  faultCause = std::move(cause);
  guardedProcess = getpid();
  // The handler needs a stack of its own if the fault is an endless recursion.
  static std::array<char, 64 << 10> room;
  stack_t stack{.ss_sp = room.data(), .ss_size = room.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = reportCrash;
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  for (int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
    sigaction(signal, &action, nullptr);
}

const std::string &causeOfFaults() { return faultCause; }

} // namespace weft::tools
