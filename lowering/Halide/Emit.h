#pragma once

#include "lowering/Halide/Kernel.h"

#include <Halide.h>

namespace weft::halide {

/// Compiles a lowered module for a CPU into the file `path`, with IEEE arithmetic in which a
/// multiplication and an addition may fuse.
llvm::Error emitModule(const Halide::Module &lowered, Cpu cpu, KernelOutput output,
                       const std::string &path);

} // namespace weft::halide
