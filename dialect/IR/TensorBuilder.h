#pragma once

#include "dialect/IR/Builders.h"
#include "dialect/IR/ScalarBuilder.h"

namespace weft {

/// Builds core ops at one place and location, before or after batching.
class TensorBuilder {
public:
  using Value = mlir::Value;
  using ValueRange = mlir::ValueRange;
  using DimList = llvm::ArrayRef<DimAttr>;
  using Body = llvm::function_ref<Value(ScalarBuilder, ValueRange)>;

  /// Builds just before `op`, on its behalf.
  explicit TensorBuilder(mlir::Operation *op) : TensorBuilder(mlir::OpBuilder(op), op) {}
  /// Builds where `builder` does, on behalf of `origin`: with its location, and batched if it is.
  TensorBuilder(const mlir::OpBuilder &builder, mlir::Operation *origin);

  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
    return Op::create(builder, loc, std::forward<Arguments>(arguments)...);
  }

  Value constant(mlir::TypedAttr value, DimList dims);
  Value iota(DimAttr dim);
  Value size(DimAttr dim);

  Value map(DimList dims, ValueRange inputs, Body body);
  Value map(ValueRange inputs, Body body) { return map(alignedDims(inputs), inputs, body); }
  Value broadcast(Value input, DimList dims) { return buildBroadcast(builder, loc, input, dims); }
  Value add(DimList dims, ValueRange terms);

  /// `input` over exactly `dims`: reduced along those that it has besides, broadcast along the
  /// rest.
  Value reduce(Reduction kind, Value input, DimList dims);
  Value sum(Value input, DimList dims) { return reduce(Reduction::Sum, input, dims); }

  /// The sum of products over exactly `dims`. A dimension that one factor alone has is summed
  /// first, and if nothing is then left to sum this is an elementwise op.
  Value contract(ValueRange factors, DimList dims);

  Value gather(Value source, DimAttr dim, Value index, DimList dims, bool orZero);
  /// The same, in the source's layout with the index's dimensions in place of `dim`.
  Value gather(Value source, DimAttr dim, Value index, bool orZero);

  /// A copy of a one-result `op` with other operands and dimensions.
  Value cloneWith(mlir::Operation *op, ValueRange operands, DimList dims);

  mlir::OpBuilder &getBuilder() { return builder; }

private:
  /// The dimensions of a scalar that varies as the size of `dim` does.
  Dims dimsOfSize(DimAttr dim);

  mlir::OpBuilder builder;
  mlir::Location loc;
  bool batched;
};

/// `dims` with the new ones among `replacements` in place of `dim`, and `batch` still first.
Dims replaceDim(llvm::ArrayRef<DimAttr> dims, DimAttr dim, llvm::ArrayRef<DimAttr> replacements);

} // namespace weft
