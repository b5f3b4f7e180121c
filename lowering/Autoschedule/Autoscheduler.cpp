#include "lowering/Autoschedule/Autoscheduler.h"

#include "lowering/Autoschedule/Entry.h"
#include "lowering/Halide/Emit.h"
#include "lowering/Halide/HalideTarget.h"

#include <csignal>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <sys/time.h>
#include <unistd.h>

namespace weft {

namespace {

/// Plugins lie beside Halide's library.
std::string pluginOf(llvm::StringRef autoscheduler) {
  Dl_info halide{};
  dladdr(reinterpret_cast<void *>(&Halide::load_plugin), &halide);
  return std::filesystem::path(halide.dli_fname)
      .replace_filename("libautoschedule_" + autoscheduler.lower() + ".so");
}

/// CPU time, so that a busy machine fails nothing.
void limitTime(int seconds) {
  static std::string message;
  message = llvm::formatv("{0}it took more than the {1} s of --autoscheduler-limit\n", kFailureMark,
                          seconds);
  std::signal(SIGPROF, [](int) {
    // NOLINTNEXTLINE(bugprone-signal-handler): the string no longer changes.
    std::ignore = write(STDERR_FILENO, message.data(), message.size());
    _exit(1);
  });
  itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

/// A plugin complains of its parameters from a destructor, where nothing can catch it.
void reportUncaughtErrors() {
  std::set_terminate([] {
    try {
      if (std::exception_ptr thrown = std::current_exception())
        std::rethrow_exception(thrown);
    } catch (const Halide::Error &error) {
      llvm::errs() << kFailureMark << error.what() << "\n";
    }
    _exit(1);
  });
}

} // namespace

llvm::Error autoscheduleRoutine(const Routine &routine, const Target &target,
                                const AutoschedulerOptions &options, KernelOutput output,
                                const std::string &path) {
  limitTime(options.seconds);
  reportUncaughtErrors();
  // Adams2019 asks for this: a loop that it unrolls may turn out to have no constant length.
  setenv("HL_PERMIT_FAILED_UNROLL", "1", /*overwrite=*/1);
  // Its cost model would start threads, and other kernels already have the other cores.
  setenv("HL_NUM_THREADS", "1", /*overwrite=*/1);
  try {
    Halide::load_plugin(pluginOf(options.name));
    Halide::Target machine = halide::halideTarget(target.cpu);
    halide::Algorithm algorithm = halide::defineAlgorithm(routine.function.get());
    Halide::AutoSchedulerResults chosen =
        algorithm.pipeline.apply_autoscheduler(machine, {options.name, options.parameters});
    Halide::Module module =
        halide::lowerWithEntry(algorithm, target.symbolOf(routine.name), machine);
    if (output != KernelOutput::Statement)
      return halide::emitModule(module, target.cpu, output, path);
    std::ofstream(path) << "/* " << options.name << " chose:\n"
                        << chosen.schedule_source << "*/\n"
                        << module;
    return llvm::Error::success();
  } catch (const Halide::Error &error) {
    return llvm::createStringError(error.what());
  }
}

} // namespace weft
