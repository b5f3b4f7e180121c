#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace weft::exporting {

/// The size of each dimension that a function uses, as an `index` that is computed at its start.
class Sizes {
public:
  /// The arguments' own dimensions come from their shapes, so this calls `convertSignature`.
  explicit Sizes(mlir::func::FuncOp function);

  mlir::Value of(DimAttr dim) const { return values.at(dim.getBaseName()); }

private:
  mlir::Value define(DimAttr dim);
  mlir::Value compute(DimAttr dim);
  mlir::Value evaluateFormula(DimOp declaration);
  mlir::Value addArgumentFor(DimAttr dim);
  mlir::Value constant(int64_t size);

  mlir::func::FuncOp function;
  mlir::ImplicitLocOpBuilder builder;
  llvm::StringMap<DimOp> declarations;
  /// The first argument that has each dimension, and its axis.
  llvm::StringMap<std::pair<mlir::Value, int64_t>> axes;
  llvm::StringMap<mlir::Value> values;
};

} // namespace weft::exporting
