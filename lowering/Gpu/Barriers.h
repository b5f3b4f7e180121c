#pragma once

#include "lowering/Gpu/Code.h"

namespace weft::gpu {

/// The same kernel with no barrier under a condition, and with all other work under one that
/// seems to depend on the thread.
///
/// OpenCL drivers for CPUs turn the stretches between barriers into loops over threads. PoCL copies
/// the rest of the kernel at each barrier that may be skipped, and adds barriers of its own to
/// loops that all threads enter, so it would take minutes to compile an attention.
Stmt makeBarriersUnconditional(const Stmt &kernel, const Expr &thread, int threads);

} // namespace weft::gpu
