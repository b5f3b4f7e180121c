#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include "dialect/IR/WeftDialect.cpp.inc"

using namespace mlir;

namespace weft {

void WeftDialect::initialize() {
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "dialect/IR/WeftOps.cpp.inc"
      >();
}

Operation *WeftDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                            Location loc) {
  return ConstantOp::create(builder, loc, type, cast<TypedAttr>(value));
}

} // namespace weft
