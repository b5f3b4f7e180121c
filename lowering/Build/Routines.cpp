#include "lowering/Build/Routines.h"

#include "lowering/Build/Workers.h"
#include "lowering/Plan/Plan.h"

#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <unistd.h>

using namespace mlir;
namespace fs = std::filesystem;

namespace weft {

namespace {

/// Halide's own words go to a log beside the object, and not to the user.
bool compileInto(const Path &path, const Routine &routine, const Target &target,
                 KernelOutput output) {
  Path draft = Cache::draftOf(path);
  std::string log = path.string() + ".log";
  dup2(creat(log.c_str(), S_IRUSR | S_IWUSR), STDERR_FILENO);
  if (llvm::Error error = compileRoutine(routine, target, output, draft)) {
    llvm::errs() << toString(std::move(error)) << "\n" << routine.function.get() << "\n";
    return false;
  }
  return !llvm::sys::fs::rename(draft.string(), path.string()) && !llvm::sys::fs::remove(log);
}

} // namespace

std::vector<Path> compileRoutines(ArrayRef<Routine> routines, const Target &target,
                                  const BuildOptions &options, KernelOutput output) {
  Cache cache(options.cacheFolder, options.toolchain.compiler);
  std::vector<Path> files;
  std::vector<size_t> missing;
  for (const Routine &routine : routines) {
    files.push_back(cache.entry(
        "kernels", {routine.name, target.describe(), std::to_string(static_cast<int>(output))}));
    if (!fs::exists(files.back()))
      missing.push_back(files.size() - 1);
  }
  std::optional<size_t> failure = runInChildren(missing.size(), options.jobs, [&](size_t job) {
    return compileInto(files[missing[job]], routines[missing[job]], target, output);
  });
  if (failure)
    throw CompilerFault(llvm::formatv("the kernel for {0} could not be compiled (see {1}.log)",
                                      describeOrigin(routines[missing[*failure]].origin),
                                      files[missing[*failure]].string()));
  return files;
}

} // namespace weft
