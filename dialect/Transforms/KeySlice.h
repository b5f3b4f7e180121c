#pragma once

#include "dialect/IR/TensorBuilder.h"

namespace weft {

/// Builds a kernel that computes an attention's tensors for some keys. Those are read where they
/// lie, so no join of a KV cache is ever stored.
class KeySlice {
public:
  /// The kernel stands before `op`. With a `query` it takes only the first position of that. If it
  /// then runs for an example that has none, it must be told so by `mayBeEmpty`.
  KeySlice(AttentionOp op, DimAttr query, bool mayBeEmpty);

  /// Whether a kernel for all queries would read a computed tensor over all their keys.
  static bool storesPairs(AttentionOp op);

  TensorBuilder &getBuilder() { return inside; }
  mlir::Value passIn(mlir::Value value);

  /// From now on the keys are those at `chosenRows` of `allParts[chosen]`.
  void takeKeys(llvm::ArrayRef<DimAttr> allParts, size_t chosen, mlir::Value chosenRows);
  /// `whole` without `query`, and with the dimensions of the rows in place of the keys'.
  mlir::Value of(mlir::Value whole);

  /// Returns the kernel's results.
  mlir::ValueRange finish(mlir::ValueRange values);

private:
  using Slicer = llvm::function_ref<mlir::Value(mlir::Value)>;

  mlir::Value build(mlir::Value whole);
  mlir::Value keysOf(mlir::Value source, DimAttr dim, mlir::Value chosen);
  mlir::Value rowOutside(mlir::Value whole);
  mlir::Value firstRow(TensorBuilder &t, mlir::Value value) const;
  bool isWorthRepeating(mlir::Value whole) const;
  mlir::Value repeat(TensorBuilder &t, mlir::Operation *producer, Slicer slice, Slicer pass) const;
  Dims sliced(llvm::ArrayRef<DimAttr> dims) const;

  DimAttr query, key;
  /// Those that the result has and the values lack.
  Dims queries;
  bool mayBeEmpty;
  TensorBuilder outside;
  KernelOp kernel;
  TensorBuilder inside;
  Dims parts;
  size_t index = 0;
  /// The keys, counted in their part and among all.
  mlir::Value rows, positions;
  llvm::DenseMap<mlir::Value, mlir::Value> arguments, slices;
};

} // namespace weft
