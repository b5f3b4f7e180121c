#pragma once

#include "dialect/IR/TensorBuilder.h"

namespace weft {

/// Builds `tensor[dims: indices]` by gathering what the tensor is computed from, so that no other
/// element of it is ever computed.
class GatherSinker {
public:
  using Filter = std::function<bool(mlir::Operation *)>;

  /// It goes through the ops that `passes` allows. With `orZero` an index may be out of range. An
  /// element there is then 0 if it is gathered whole, and anything if it is computed.
  GatherSinker(TensorBuilder &t, llvm::ArrayRef<DimAttr> dims, mlir::ValueRange indices,
               bool orZero, Filter passes)
      : t(t), dims(dims), indices(indices), orZero(orZero), passes(std::move(passes)) {}

  mlir::Value of(mlir::Value tensor);

private:
  /// With the dimensions of each index in place of the one that it reads.
  Dims dimsAfter(llvm::ArrayRef<DimAttr> before) const;
  mlir::Value build(mlir::Value tensor);
  /// A gather of `source` along those of `dims` that it has besides `own`, and along `own`.
  mlir::Value gather(mlir::Value source, Dims own, llvm::SmallVector<mlir::Value> ownIndices,
                     bool ownOrZero, mlir::Value whole);
  mlir::Value throughRename(RenameOp rename);

  TensorBuilder &t;
  Dims dims;
  llvm::SmallVector<mlir::Value> indices;
  bool orZero;
  Filter passes;
  llvm::DenseMap<mlir::Value, mlir::Value> known;
};

} // namespace weft
