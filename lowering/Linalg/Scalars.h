#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft::exporting {

/// Copies the arithmetic of `map`, applied to `elements`, and returns its result. Where upstream
/// leaves an op undefined, as for a division by 0, the copy gives what Weft gives.
mlir::Value copyArithmetic(mlir::ImplicitLocOpBuilder &builder, MapOp map,
                           mlir::ValueRange elements);

} // namespace weft::exporting
