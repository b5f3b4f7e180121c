#include "dialect/IR/Checks.h"

using namespace mlir;

namespace weft::checks {

static std::string spellBare(DimAttr dim) {
  std::string name = dim.getName().str();
  if (dim.isStatic())
    return name + "=" + std::to_string(dim.getSize());
  return dim.isLearned() ? name + "=?" : name;
}

std::string spell(DimAttr dim) { return "'" + spellBare(dim) + "'"; }

std::string spell(ArrayRef<DimAttr> dims) {
  return "[" + llvm::join(llvm::map_to_vector(dims, spellBare), ", ") + "]";
}

Dims allDims(ArrayRef<Value> values) {
  Dims dims;
  for (Value value : values)
    if (value)
      dims = unite(dims, dimsOf(value));
  return dims;
}

Dims allDims(OperandRange values) { return allDims(llvm::to_vector(values)); }

bool hasPerExample(ArrayRef<DimAttr> dims) {
  return llvm::any_of(dims, [](DimAttr dim) { return dim.isPerExample(); });
}

LogicalResult hasAll(Operation *op, const Twine &subject, ArrayRef<DimAttr> found,
                     ArrayRef<DimAttr> required) {
  Dims missing = subtract(required, found);
  if (missing.empty())
    return success();
  return op->emitOpError() << "expected dimension " << spell(missing.front()) << " in " << subject
                           << ", found " << spell(found);
}

LogicalResult hasOnly(Operation *op, const Twine &subject, ArrayRef<DimAttr> found,
                      ArrayRef<DimAttr> allowed) {
  Dims extra = subtract(found, allowed);
  if (extra.empty())
    return success();
  return op->emitOpError() << "expected only dimensions of " << spell(allowed) << " in " << subject
                           << ", found " << spell(extra.front());
}

LogicalResult hasExactly(Operation *op, const Twine &subject, ArrayRef<DimAttr> found,
                         ArrayRef<DimAttr> expected) {
  if (failed(hasAll(op, subject, found, expected)))
    return failure();
  return hasOnly(op, subject, hasPerExample(found) ? withoutBatch(found) : found, expected);
}

LogicalResult hasElements(Operation *op, const Twine &subject, TensorType found, Type expected) {
  if (found.getElementType() == expected)
    return success();
  return op->emitOpError() << "expected elements of type " << expected << " in " << subject
                           << ", found " << found.getElementType();
}

} // namespace weft::checks
