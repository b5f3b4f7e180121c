#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace weft::host {

/// What `weft-assign-slots` does.
void assignSlots(mlir::func::FuncOp function, bool hasArena);

} // namespace weft::host
