#pragma once

#include "lowering/Build/Build.h"
#include "lowering/Halide/Kernel.h"

namespace weft {

/// Compiles those that the cache lacks, and returns the path of each there. This process does
/// `meanwhile` as others compile.
std::vector<Path> compileRoutines(llvm::ArrayRef<Routine> routines, const Target &target,
                                  const BuildOptions &options, KernelOutput output,
                                  llvm::function_ref<void()> meanwhile = nullptr);

} // namespace weft
