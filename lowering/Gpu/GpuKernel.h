#pragma once

#include "lowering/Halide/Kernel.h"

namespace weft {

/// Does once, ahead of the processes that compile a routine each, what all of them would do.
void prepareGpuCompiler(const Target &target);

/// As `compileRoutine`. The assembly is PTX or OpenCL C. The object holds that, and how to launch
/// it, as the text that `runtime/gpu/Routine.h` reads.
llvm::Error compileGpuRoutine(const Routine &routine, const Target &target, KernelOutput output,
                              const std::string &path);

} // namespace weft
