#pragma once

#include "runtime/support/StoredType.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/Types.h"
#include "mlir/IR/Value.h"

#include "dialect/IR/WeftDialect.h.inc"
#include "dialect/IR/WeftEnums.h.inc"

namespace weft {
using runtime::QuantizedRow;
using runtime::StoredType;
} // namespace weft

#define GET_ATTRDEF_CLASSES
#include "dialect/IR/WeftAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialect/IR/WeftTypes.h.inc"

namespace weft {

using Dims = llvm::SmallVector<DimAttr, 4>;

inline TensorType typeOf(mlir::Value value) { return llvm::cast<TensorType>(value.getType()); }
inline llvm::ArrayRef<DimAttr> dimsOf(mlir::Value value) { return typeOf(value).getDims(); }

/// `first`, then what `second` adds to it.
Dims unite(llvm::ArrayRef<DimAttr> first, llvm::ArrayRef<DimAttr> second);
Dims intersect(llvm::ArrayRef<DimAttr> first, llvm::ArrayRef<DimAttr> second);
Dims subtract(llvm::ArrayRef<DimAttr> first, llvm::ArrayRef<DimAttr> second);
bool includes(llvm::ArrayRef<DimAttr> whole, llvm::ArrayRef<DimAttr> part);
llvm::ArrayRef<DimAttr> withoutBatch(llvm::ArrayRef<DimAttr> dims);

/// The default layout: `batch`, then per-example dimensions, then the rest, each in the order
/// given.
Dims defaultLayout(llvm::ArrayRef<DimAttr> dims);

Dims toDims(mlir::ArrayAttr array);
mlir::ArrayAttr toArray(mlir::MLIRContext *context, llvm::ArrayRef<DimAttr> dims);

mlir::ParseResult parseDim(mlir::AsmParser &parser, DimAttr &dim);
mlir::ParseResult parseDims(mlir::AsmParser &parser, Dims &dims);
void printDim(mlir::AsmPrinter &printer, DimAttr dim);
void printDims(mlir::AsmPrinter &printer, llvm::ArrayRef<DimAttr> dims);

} // namespace weft
