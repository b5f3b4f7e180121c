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

static LogicalResult expect(bool holds, Operation *op, NamedAttribute attribute, StringRef what) {
  if (holds)
    return success();
  return op->emitOpError() << "expected '" << attribute.getName().getValue() << "' to be " << what
                           << ", found " << attribute.getValue();
}

static bool hasJsonForm(Attribute attribute) {
  if (auto dictionary = dyn_cast<DictionaryAttr>(attribute))
    return llvm::all_of(dictionary,
                        [](NamedAttribute entry) { return hasJsonForm(entry.getValue()); });
  if (auto array = dyn_cast<ArrayAttr>(attribute))
    return llvm::all_of(array, hasJsonForm);
  return isa<IntegerAttr, FloatAttr, StringAttr, FlatSymbolRefAttr, DimAttr>(attribute);
}

static bool namesResult(Operation *op, Attribute name) {
  auto function = dyn_cast<func::FuncOp>(op);
  return function && llvm::any_of(llvm::seq(function.getNumResults()), [&](unsigned index) {
           return function.getResultAttr(index, kNameAttr) == name;
         });
}

LogicalResult WeftDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  Attribute value = attribute.getValue();
  if (attribute.getName() == kInterfaceAttr)
    return expect(isa<DictionaryAttr>(value) && hasJsonForm(value), op, attribute,
                  "a dictionary of dictionaries, arrays, numbers, strings, symbols and dimensions");
  if (attribute.getName() == kDifferentiateAttr)
    return expect(isa<UnitAttr>(value) || namesResult(op, value), op, attribute,
                  "the name of a result");
  if (attribute.getName() == kPrepareAttr)
    return expect(isa<StringAttr, FlatSymbolRefAttr>(value), op, attribute, "a function's name");
  return success();
}

static LogicalResult verifyPortAttribute(Operation *op, NamedAttribute attribute) {
  auto text = dyn_cast<StringAttr>(attribute.getValue());
  if (attribute.getName() == kNameAttr)
    return expect(text != nullptr, op, attribute, "a string");
  if (attribute.getName() == kRangeAttr)
    return expect(text || isa<DimAttr>(attribute.getValue()), op, attribute, "a dimension");
  if (attribute.getName() == kSourceAttr)
    return expect(text && llvm::is_contained({"example_key", "seed_key", "step", "steps",
                                              "plateaus", "share", "option", "members", "places"},
                                             text.getValue()),
                  op, attribute,
                  "example_key, seed_key, step, steps, plateaus, share, option, members or places");
  return success();
}

LogicalResult WeftDialect::verifyRegionArgAttribute(Operation *op, unsigned /*region*/,
                                                    unsigned /*index*/, NamedAttribute attribute) {
  return verifyPortAttribute(op, attribute);
}

LogicalResult WeftDialect::verifyRegionResultAttribute(Operation *op, unsigned /*region*/,
                                                       unsigned /*index*/,
                                                       NamedAttribute attribute) {
  return verifyPortAttribute(op, attribute);
}

} // namespace weft
