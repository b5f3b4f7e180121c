#pragma once

#include "dialect/IR/OpInterfaces.h"

// What `BatchingOpInterface` works with.

namespace weft {

inline bool isBatched(mlir::Value value) { return typeOf(value).isBatched(); }

TensorType withBatch(TensorType type);

/// The usual rule: a result gains `batch` if an operand has it, or if the result has a per-example
/// dimension, or if `op` addresses one.
void batchByOperands(mlir::Operation *op);

/// Batches each op of a block whose arguments have their final types.
void batchOps(mlir::Block &block);
void batchOps(mlir::Block::iterator first, mlir::Block::iterator end);

} // namespace weft
