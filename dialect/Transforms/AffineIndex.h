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

/// Whether `index` follows from positions, with a constant slope along each dimension.
bool isAffine(mlir::Value index);

/// The least and the greatest value of an affine index over fixed dimensions. Nothing for any
/// other.
std::optional<std::pair<int64_t, int64_t>> fixedRangeOf(mlir::Value index);

/// Whether a gather or a scatter with these indices slides a window of a fixed size, as a
/// convolution or a pooling does.
bool slidesWindow(mlir::ValueRange indices);

} // namespace weft
