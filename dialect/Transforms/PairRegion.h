#pragma once

#include "dialect/IR/Loops.h"

namespace weft {

/// Work on all pairs of two long dimensions, which starts with a contraction and of which only rows
/// are left in the end: an attention, whatever stands in the place of its softmax.
struct PairRegion {
  DimAttr query, key;
  /// Values for each query, which later ops of the function read.
  llvm::SmallVector<mlir::Value> results;
  /// From the contraction to the last op that reads a tensor over pairs, all that depend on it.
  llvm::SetVector<mlir::Operation *> ops;

  static std::optional<PairRegion> from(ContractOp scores, const LoopNesting &nesting);

  /// If all that reduces the keys sums one tensor, and a mask makes that 0, the select that does so
  /// gets `weft.hides_keys`.
  void markMask() const;
};

} // namespace weft
