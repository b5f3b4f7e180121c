#include "dialect/IR/WeftOps.h"

#include "mlir/IR/OpImplementation.h"

namespace weft {

static void printDim(mlir::OpAsmPrinter &printer, mlir::Operation * /*op*/, DimAttr dim) {
  printDim(printer, dim);
}

static mlir::ParseResult parseDims(mlir::OpAsmParser &parser, mlir::ArrayAttr &array) {
  Dims dims;
  if (parseDims(parser, dims))
    return mlir::failure();
  array = toArray(parser.getContext(), dims);
  return mlir::success();
}

static void printDims(mlir::OpAsmPrinter &printer, mlir::Operation * /*op*/,
                      mlir::ArrayAttr array) {
  printDims(printer, toDims(array));
}

} // namespace weft

#define GET_OP_CLASSES
#include "dialect/IR/WeftOps.cpp.inc"
