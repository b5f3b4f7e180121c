#pragma once

#include "lowering/Autoschedule/Options.h"
#include "lowering/Halide/Kernel.h"

namespace weft {

/// Starts the paragraph of standard error in which a kernel's process says why it failed.
inline constexpr llvm::StringLiteral kFailureMark = "\nfailed: ";

/// As `compileRoutine`, for a kernel that is computed whole and has its estimates. Meant for
/// a process of its own, which ends with a message if the time limit passes.
llvm::Error autoscheduleRoutine(const Routine &routine, const Target &target,
                                const AutoschedulerOptions &options, KernelOutput output,
                                const std::string &path);

} // namespace weft
