#pragma once

#include "dialect/Transforms/Finiteness.h"
#include "dialect/Transforms/TensorBuilder.h"

namespace weft {

/// The cotangent of one input of `map`, given that of its result, or null if it has no effect.
/// `isHidden` says that a 0 in `cotangent` may stand for an element that is hidden.
mlir::Value buildMapGradient(TensorBuilder &t, MapOp map, unsigned input, mlir::Value cotangent,
                             bool isHidden, const Finiteness &finiteness);

} // namespace weft
