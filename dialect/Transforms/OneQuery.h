#pragma once

#include "dialect/IR/TensorBuilder.h"

namespace weft {

/// Builds a kernel that computes an attention's tensors for its first query, and for some keys.
/// Those are read where they lie, so no join of a KV cache is ever stored.
class OneQuery {
public:
  /// The kernel stands before `op`. If it runs for an example that has no query, it must
  /// be told so by `mayBeEmpty`.
  OneQuery(AttentionOp op, DimAttr query, bool mayBeEmpty);

  TensorBuilder &getBuilder() { return inside; }
  mlir::Value passIn(mlir::Value value);

  /// From now on the keys are those at `chosenRows` of `allParts[chosen]`.
  void takeKeys(llvm::ArrayRef<DimAttr> allParts, size_t chosen, mlir::Value chosenRows);
  /// `whole` without the queries' dimension, and with those of the rows in place of the keys'.
  mlir::Value of(mlir::Value whole);

  /// Returns the kernel's results.
  mlir::ValueRange finish(mlir::ValueRange values);

private:
  using Slicer = llvm::function_ref<mlir::Value(mlir::Value)>;

  mlir::Value build(mlir::Value whole);
  mlir::Value keysOf(mlir::Value source, DimAttr dim, mlir::Value chosen);
  mlir::Value rowOutside(mlir::Value whole);
  mlir::Value firstRow(TensorBuilder &t, mlir::Value value) const;
  bool canRepeat(mlir::Operation *producer) const;
  mlir::Value repeat(TensorBuilder &t, mlir::Operation *producer, Slicer slice, Slicer pass) const;
  Dims sliced(llvm::ArrayRef<DimAttr> dims) const;

  DimAttr query, key;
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
