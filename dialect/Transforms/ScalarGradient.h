#pragma once

#include "dialect/Transforms/TensorBuilder.h"

namespace weft {

/// The cotangent of one input of `map`, given that of its result, or null if it has no effect.
mlir::Value buildMapGradient(TensorBuilder &t, MapOp map, unsigned input, mlir::Value cotangent);

} // namespace weft
