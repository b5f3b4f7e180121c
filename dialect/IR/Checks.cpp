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

LogicalResult verifyReduction(Operation *op, ArrayRef<DimAttr> written) {
  TensorType result = typeOf(op->getResult(0));
  Dims read = allDims(op->getOperands());
  const DimAttr *ragged = llvm::find_if(result.getDims(), std::mem_fn(&DimAttr::isPerExample));
  if (ragged == result.getDims().end())
    return hasOnly(op, "the result", result.getDims(), unite(read, written));
  if (!result.isBatched() && llvm::is_contained(read, DimAttr::getBatch(op->getContext())))
    return op->emitOpError() << "cannot combine examples along " << spell(*ragged)
                             << ", whose size differs between them";
  return hasOnly(op, "the result", withoutBatch(result.getDims()), unite(read, written));
}

LogicalResult verifyIndexed(Operation *op, StringRef subject, TensorType indexed,
                            ArrayRef<DimAttr> dims, size_t indices) {
  if (indices != dims.size())
    return op->emitOpError() << "expected one index for each of " << spell(dims) << ", found "
                             << indices;
  for (DimAttr dim : dims) {
    if (dim.isBatch())
      return op->emitOpError() << "cannot index 'batch'";
    if (llvm::count(dims, dim) > 1)
      return op->emitOpError() << "indexes dimension " << spell(dim) << " twice";
  }
  return hasAll(op, subject, indexed.getDims(), dims);
}

static LogicalResult verifyTypes(Operation *op, StringRef subject, TypeRange found,
                                 TypeRange expected) {
  if (llvm::equal(found, expected))
    return success();
  return op->emitOpError() << "expected the body " << subject << " (" << expected << "), found ("
                           << found << ")";
}

LogicalResult verifyBody(Operation *op, TypeRange arguments, TypeRange results) {
  Block &body = op->getRegion(0).front();
  auto yield = dyn_cast<YieldOp>(body.back());
  if (!yield)
    return op->emitOpError() << "expected the body to end with 'weft.yield', found '"
                             << body.back().getName() << "'";
  return success(succeeded(verifyTypes(op, "to take", body.getArgumentTypes(), arguments)) &&
                 succeeded(verifyTypes(op, "to yield", yield.getValues().getTypes(), results)));
}

} // namespace weft::checks
