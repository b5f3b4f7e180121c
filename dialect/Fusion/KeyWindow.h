#pragma once

#include "dialect/IR/TensorBuilder.h"

#include "llvm/ADT/MapVector.h"

#include <optional>

namespace weft {

/// What a mask says of the distance from a query to the keys that it sees.
class KeyWindow {
public:
  /// `constant + query * (the query's position) + key * (the key's) + multiples of sizes`.
  struct Sum {
    int64_t constant = 0, query = 0, key = 0;
    llvm::SmallMapVector<DimAttr, int64_t, 2> sizes = {};
  };

  /// Reads `visible`, a scalar in the body of an elementwise op. Gives nothing unless the mask only
  /// limits the distance, or limits it on both sides: any other is worth a search for its visible
  /// keys.
  static std::optional<KeyWindow> of(mlir::Value visible, DimAttr query, DimAttr key);

  /// For each query, the first key that it may see, and the end of those. Neither ever falls.
  mlir::Value buildFirst(TensorBuilder &t) const;
  mlir::Value buildEnd(TensorBuilder &t) const;

private:
  KeyWindow(DimAttr query, DimAttr key) : query(query), key(key) {}

  /// Whether all of `condition` was understood.
  bool addCondition(mlir::Value condition);
  mlir::Value buildEdge(TensorBuilder &t, bool isEnd) const;

  DimAttr query, key;
  /// Each is at most 0 where a key is visible. Its `key` is 1 or -1, and its `query` the opposite.
  llvm::SmallVector<Sum, 2> limits;
};

} // namespace weft
