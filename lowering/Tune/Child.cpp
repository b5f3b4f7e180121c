#include "lowering/Tune/Child.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <chrono>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace weft::tune {

namespace {

std::string contentsOf(const Path &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path.string());
  return buffer ? (*buffer)->getBuffer().str() : "";
}

int runRedirected(const Path &folder, llvm::function_ref<int()> work) {
  dup2(creat((folder / "output").c_str(), S_IRUSR | S_IWUSR), STDOUT_FILENO);
  dup2(creat((folder / "errors").c_str(), S_IRUSR | S_IWUSR), STDERR_FILENO);
  try {
    return work();
  } catch (const std::exception &error) {
    llvm::errs() << "error: " << error.what() << "\n";
    return 1;
  }
}

} // namespace

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Children::Children() {
  llvm::SmallString<128> made;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("weft-tune", made))
    throw std::system_error(error, "cannot make a temporary folder");
  folder = made.str().str();
  sigemptyset(&awaited);
  for (int signal : {SIGCHLD, SIGINT, SIGTERM})
    sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, &before);
}

Children::~Children() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

Finished Children::run(double seconds, llvm::function_ref<int()> work) const {
  double start = now();
  pid_t child = fork();
  if (child < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start a process");
  // Both do this, so that the group exists whichever runs first.
  setpgid(child, child);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    int status = runRedirected(folder, work);
    llvm::outs().flush();
    _exit(status);
  }

  Finished finished;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    double left = std::max(0.0, start + seconds - now());
    timespec wait{static_cast<time_t>(left), static_cast<long>(std::fmod(left, 1) * 1e9)};
    int signal = sigtimedwait(&awaited, nullptr, &wait);
    if (signal == SIGCHLD || (signal < 0 && errno == EINTR))
      continue;
    kill(-child, SIGKILL);
    waitpid(child, &status, 0);
    if (signal > 0)
      throw Interrupted();
    finished.kind = Finished::Kind::TimedOut;
    break;
  }
  if (status == 0)
    finished.kind = Finished::Kind::Succeeded;
  finished.status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  finished.output = contentsOf(folder / "output");
  finished.errors = contentsOf(folder / "errors");
  finished.seconds = now() - start;
  return finished;
}

} // namespace weft::tune
