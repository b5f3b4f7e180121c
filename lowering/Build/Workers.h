#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>

namespace weft {

/// Runs each job in a child process, `parallel` at a time, and returns one that failed, if any.
///
/// Halide numbers its variables from a global counter. A fresh process for every kernel makes the
/// code independent of what was compiled before it, and keeps a crash from taking the build along.
///
/// This process does `meanwhile` in place of one of the first jobs, so those should be the longest.
std::optional<size_t>
runInChildren(size_t jobs, unsigned parallel, llvm::function_ref<bool(size_t)> job,
              llvm::function_ref<void(size_t job, double cpuSeconds)> ended = nullptr,
              llvm::function_ref<void()> meanwhile = nullptr);

} // namespace weft
