#include "lowering/Build/Routines.h"

#include "lowering/Autoschedule/Autoscheduler.h"
#include "lowering/Autoschedule/WholeKernels.h"
#include "lowering/Build/Timing.h"
#include "lowering/Build/Workers.h"
#include "lowering/Gpu/GpuKernel.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <fstream>
#include <unistd.h>

using namespace mlir;

namespace weft {

namespace {

/// Halide optimises all of NVIDIA's maths library with each module, which takes three times as long
/// as a usual kernel does.
constexpr size_t kCudaRoutinesInModule = 16;

/// What one process compiles.
struct Job {
  std::vector<const Routine *> routines;
  std::vector<Path> files;

  std::string describe() const {
    const Routine &first = *routines.front();
    std::string text = first.name + "  " + describeOrigin(first.origin);
    return routines.size() == 1 ? text
                                : llvm::formatv("{0} and {1} more", text, routines.size() - 1);
  }
};

llvm::Error generateCode(const Job &job, const Target &target, const BuildOptions &options,
                         KernelOutput output, ArrayRef<std::string> paths) {
  if (target.isGpu())
    return compileGpuRoutines(job.routines, target, output, paths);
  const Routine &routine = *job.routines.front();
  if (options.autoscheduler)
    return autoscheduleRoutine(routine, target, *options.autoscheduler, output, paths.front());
  return compileRoutine(routine, target, output, paths.front());
}

/// Halide's own words go to a log beside the object, and not to the user.
bool compile(const Job &job, const Target &target, const BuildOptions &options,
             KernelOutput output) {
  auto drafts = llvm::map_to_vector(job.files,
                                    [](const Path &file) { return Cache::draftOf(file).string(); });
  std::string log = job.files.front().string() + ".log";
  dup2(creat(log.c_str(), S_IRUSR | S_IWUSR), STDERR_FILENO);
  if (llvm::Error error = generateCode(job, target, options, output, drafts)) {
    llvm::errs() << kFailureMark << toString(std::move(error)) << "\n\n"
                 << job.routines.front()->function.get() << "\n";
    return false;
  }
  for (auto [draft, file] : llvm::zip(drafts, job.files))
    if (Cache::publish(draft, file))
      return false;
  return !llvm::sys::fs::remove(log);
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

/// What an autoscheduler is told of a compiled kernel, beside its text.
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
  auto compileIn = [&](size_t count, function_ref<void()> beside) {
    std::vector<Job> jobs(count);
    for (auto [turn, index] : llvm::enumerate(missing)) {
      jobs[turn % count].routines.push_back(&routines[index]);
      jobs[turn % count].files.push_back(files[index]);
    }
    size_t done = 0;
    if (options.progress && count > 0)
      options.progress(done, count);
    return runInChildren(
        count, options.jobs,
        [&](size_t job) { return compile(jobs[job], target, options, output); },
        [&](size_t job, double seconds) {
          Timing::addPart(jobs[job].describe(), seconds);
          if (options.progress)
            options.progress(++done, count);
        },
        beside);
  };
  size_t count = missing.size();
  if (target.backend == Backend::Cuda && output == KernelOutput::Object)
    count = std::min<size_t>(
        count, llvm::alignTo(llvm::divideCeil(count, kCudaRoutinesInModule), options.jobs));
  std::optional<size_t> failure = compileIn(count, meanwhile);
  // Only a compiled kernel on its own shows that the fault is its.
  if (failure && count < missing.size())
    failure = compileIn(missing.size(), {});
  if (failure)
    failOn(routines[missing[*failure]], options, files[missing[*failure]]);
  return files;
}

} // namespace weft
