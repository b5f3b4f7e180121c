#pragma once

#include "dialect/Fusion/Shapes.h"

namespace weft {

/// A matmul with a matrix for each position of `group`, of which only the one at `index` counts for
/// each row: because a gather picks its result, or because the row is 0 for all others.
struct RowGroups {
  DimAttr group;
  /// It runs over `rows`, and then perhaps over some fixed dimensions, as for the top k experts.
  mlir::BlockArgument index;
  DimAttr rows;

  Dims innerDims() const { return subtract(withoutBatch(dimsOf(index)), rows); }

  static std::optional<RowGroups> of(KernelOp kernel);
};

/// Whether `op` reads the result of a matmul that must never be stored whole: it picks each row's
/// group from it, or scatters its windows.
bool takesItsMatmul(mlir::Operation *op);

/// Gives each gather that picks a group a copy of its matmul, which CSE has made them share.
void separatePicks(mlir::Block &block);

} // namespace weft
