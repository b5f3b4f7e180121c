#pragma once

#include "lowering/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace weft {

/// Checks what later passes rely on and no single op's verifier can know: that a verified module is
/// a whole program, in the form that the passes which have run on it leave. Schedules are checked
/// if there is a `target`. Reports the first fault.
mlir::LogicalResult checkProgram(mlir::ModuleOp module, bool isPrepared, const Target *target);

} // namespace weft
