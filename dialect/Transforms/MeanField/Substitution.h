#pragma once

#include "dialect/IR/TensorBuilder.h"

namespace weft::meanfield {

/// Reads tensors at `dim = position`. It goes into elementwise ops and indices, so that what is
/// computed from positions is computed only where it is read.
class Substitution {
public:
  enum class Range : uint8_t { StaysInside, MayLeave };

  Substitution(TensorBuilder &t, DimAttr dim, mlir::Value position, Range range)
      : t(t), dim(dim), position(position), mayLeave(range == Range::MayLeave) {}

  /// Anything where the position leaves the dimension.
  mlir::Value read(mlir::Value tensor);
  /// 0 where it leaves.
  mlir::Value readOrZero(mlir::Value tensor);
  mlir::Value isInside();

private:
  mlir::Value compute(mlir::Value tensor);
  mlir::Value computeGather(GatherOp gather);
  Dims dimsAfter(mlir::Value tensor) const;

  TensorBuilder &t;
  DimAttr dim;
  mlir::Value position;
  bool mayLeave;
  mlir::IRMapping known;
};

} // namespace weft::meanfield
