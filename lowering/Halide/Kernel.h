#pragma once

#include "lowering/Plan/Launch.h"
#include "lowering/Target.h"

#include "llvm/Support/Error.h"

namespace weft {

enum class KernelOutput : uint8_t { Object, Statement, Html, LlvmIr, Assembly };

/// Compiles a kernel through Halide into the file `path`. The object defines its symbol
/// with `_argv` after it.
llvm::Error compileRoutine(const Routine &routine, const Target &target, KernelOutput output,
                           const std::string &path);

} // namespace weft
