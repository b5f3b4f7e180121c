#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// A form of an attention that takes a softmax of each block of keys, and then combines those.
struct KeySplit {
  /// In a block. 0 if there is no such form.
  int64_t keys = 0;
  /// If not 0, it is only for examples with so few queries. Those also need two whole blocks of
  /// keys, unless this is 1 and the keys are a KV cache.
  int64_t mostQueries = 0;

  /// What its `weft.split` says, or else the default.
  static KeySplit of(AttentionOp op);
  void applyTo(AttentionOp op) const;
};

/// The dimension that counts its queries. Null if there is one query.
DimAttr queryOf(AttentionOp op);

/// Whether `op` runs over one block of a split softmax's keys.
bool isInBlockOfKeys(mlir::Operation *op);

/// Empty if `op` can have that form.
std::string whyNotSplit(AttentionOp op, KeySplit split);

} // namespace weft
