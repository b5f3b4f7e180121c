#pragma once

#include "dialect/IR/WeftOps.h"

#include <optional>

namespace weft {

/// The constant change of an i32 tensor for each step along `dim`: 0 if it lacks `dim`, and nothing
/// if unknown. Looks through iotas, and through elementwise ops that add, subtract and scale by
/// constants.
std::optional<int64_t> slopeAlong(mlir::Value index, DimAttr dim);

/// Whether `value` comes from positions, sizes and constants by elementwise ops.
bool dependsOnPositionsAlone(mlir::Value value);

} // namespace weft
