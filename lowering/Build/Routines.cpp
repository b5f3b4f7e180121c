#include "lowering/Build/Routines.h"

#include "lowering/Autoschedule/Autoscheduler.h"
#include "lowering/Autoschedule/WholeKernels.h"
#include "lowering/Build/Timing.h"
#include "lowering/Build/Workers.h"
#include "lowering/Gpu/GpuKernel.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <fstream>
#include <unistd.h>

using namespace mlir;

namespace weft {

namespace {

llvm::Error generateCode(const Routine &routine, const Target &target, const BuildOptions &options,
                         KernelOutput output, const Path &path) {
  if (options.autoscheduler)
    return autoscheduleRoutine(routine, target, *options.autoscheduler, output, path);
  if (target.isGpu())
    return compileGpuRoutine(routine, target, output, path);
  return compileRoutine(routine, target, output, path);
}

/// Halide's own words go to a log beside the object, and not to the user.
bool compileInto(const Path &path, const Routine &routine, const Target &target,
                 const BuildOptions &options, KernelOutput output) {
  Path draft = Cache::draftOf(path);
  std::string log = path.string() + ".log";
  dup2(creat(log.c_str(), S_IRUSR | S_IWUSR), STDERR_FILENO);
  if (llvm::Error error = generateCode(routine, target, options, output, draft)) {
    llvm::errs() << kFailureMark << toString(std::move(error)) << "\n\n"
                 << routine.function.get() << "\n";
    return false;
  }
  return !Cache::publish(draft, path) && !llvm::sys::fs::remove(log);
}

std::string reasonIn(const std::string &log) {
  std::ifstream file(log);
  std::string text(std::istreambuf_iterator<char>(file), {});
  // Halide's message may run over several lines, up to an empty one.
  SmallVector<StringRef> words;
  llvm::SplitString(StringRef(text).split(kFailureMark).second.split("\n\n").first, words);
  return words.empty() ? "it crashed" : llvm::join(words, " ");
}

[[noreturn]] void failOn(const Routine &routine, const BuildOptions &options, const Path &file) {
  std::string origin = describeOrigin(routine.origin), log = file.string() + ".log";
  if (options.autoscheduler)
    throw std::runtime_error(llvm::formatv("{0} failed on the kernel for {1}: {2} (see {3})",
                                           options.autoscheduler->name, origin, reasonIn(log),
                                           log));
  throw CompilerFault(
      llvm::formatv("the kernel for {0} could not be compiled (see {1})", origin, log));
}

/// What an autoscheduler is told of a routine, beside its text.
std::string adviceFor(const Routine &routine, const BuildOptions &options) {
  if (!options.autoscheduler)
    return "";
  return options.autoscheduler->describePlugin() +
         llvm::formatv(" {0}", routine.function.get()->getAttr(kEstimatesAttr)).str();
}

/// The largest start first, so that no core is left alone with a long one at the end.
size_t countOps(const Routine &routine) {
  return routine.function.get().front().getOperations().size();
}

} // namespace

std::vector<Path> compileRoutines(ArrayRef<Routine> routines, const Target &target,
                                  const BuildOptions &options, KernelOutput output,
                                  function_ref<void()> meanwhile) {
  Timing::Phase phase("kernels");
  Cache cache(options.cacheFolder, options.toolchain.compiler);
  std::vector<Path> files;
  std::vector<size_t> missing;
  for (const Routine &routine : routines) {
    files.push_back(
        cache.entry(Cache::kKernels, {routine.name, target.describe(), adviceFor(routine, options),
                                      std::to_string(static_cast<int>(output))}));
    if (!Cache::holds(files.back()))
      missing.push_back(files.size() - 1);
  }
  llvm::sort(missing, [&](size_t a, size_t b) {
    return std::pair(countOps(routines[a]), a) > std::pair(countOps(routines[b]), b);
  });
  if (target.isGpu() && !missing.empty())
    prepareGpuCompiler(target);
  auto compile = [&](size_t job) {
    return compileInto(files[missing[job]], routines[missing[job]], target, options, output);
  };
  auto account = [&](size_t job, double seconds) {
    const Routine &routine = routines[missing[job]];
    Timing::addPart(routine.name + "  " + describeOrigin(routine.origin), seconds);
  };
  if (std::optional<size_t> failure =
          runInChildren(missing.size(), options.jobs, compile, account, meanwhile))
    failOn(routines[missing[*failure]], options, files[missing[*failure]]);
  return files;
}

} // namespace weft
