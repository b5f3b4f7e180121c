#pragma once

#include "dialect/IR/WeftOps.h"

// A reduction that is no matmul has a register tile too, if some of its results read the same
// operands: each of those is then loaded once for several rows.

namespace weft {

/// The dimensions that can give the rows of `op`, if it is such a reduction.
Dims rowDimsOfReduction(mlir::Operation *op);

/// The one that saves the most loads. Null if the reduction reads an element from memory for each
/// of its terms anyway.
DimAttr bestRowsOfReduction(mlir::Operation *op);

} // namespace weft
