#pragma once

#include "dialect/IR/WeftTypes.h"

#include "mlir/IR/OpDefinition.h"

#include <cfloat>

// OpInterfaces.td describes each interface. What their methods work with is in dialect/Interfaces.

namespace weft {

class BackwardPass;
class TensorBuilder;
struct Cotangent;

namespace interpreter {
class Evaluation;
class Frame;
} // namespace interpreter

struct Interval {
  double low, high;
};

inline constexpr Interval kAnyReal{-FLT_MAX, FLT_MAX}, kAnyInteger{INT32_MIN, INT32_MAX};
inline constexpr Interval kNotNegative{0, FLT_MAX}, kUnitInterval{0, 1};

template <typename Op>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): `mlir::Op` derives from it, not `Op`.
class StopsGradient : public mlir::OpTrait::TraitBase<Op, StopsGradient> {};

} // namespace weft

#include "dialect/IR/OpInterfaces.h.inc"

namespace weft {

// These ask `IndexingOpInterface`, and take any other op to be elementwise.

Dims iterationDims(mlir::Operation *op);
Dims reducedDims(mlir::Operation *op);
bool movesAlong(mlir::Operation *op, DimAttr dim);
/// The first per-example dimension whose positions or size `op` takes as numbers, if any.
DimAttr addressedPerExampleDim(mlir::Operation *op);

} // namespace weft
