#pragma once

#include "lowering/Halide/Kernel.h"

namespace weft {

/// Does once, ahead of the processes that compile kernels, what all of them would do.
void prepareGpuCompiler(const Target &target);

/// As `compileRoutine`. The assembly is PTX or OpenCL C. The object holds that, and how to launch
/// it, as the text that `runtime/gpu/Routine.h` reads. Only CUDA takes several compiled kernels at
/// once.
llvm::Error compileGpuRoutines(llvm::ArrayRef<const Routine *> routines, const Target &target,
                               KernelOutput output, llvm::ArrayRef<std::string> paths);

} // namespace weft
