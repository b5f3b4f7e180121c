#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft::meanfield {

/// Is shown each message beside what will replace it, which still reads the `weft.variable` ops.
using Observer = llvm::function_ref<void(MessageOp, mlir::Value)>;

/// The work of `weft-derive-messages`.
mlir::LogicalResult deriveMessages(mlir::ModuleOp module, double copyCost,
                                   Observer observe = nullptr);

} // namespace weft::meanfield
