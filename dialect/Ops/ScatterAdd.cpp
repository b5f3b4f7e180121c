#include "dialect/IR/Checks.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

LogicalResult ScatterAddOp::verify() {
  Dims dims = toDims(getDims());
  if (failed(verifyIndexed(*this, "the result", getType(), dims, getIndices().size())))
    return failure();
  return verifyReduction(*this, dims);
}

Dims ScatterAddOp::getIterationDims() { return Dims(dimsOf(getUpdates())); }

Dims ScatterAddOp::getReducedDims() {
  return subtract(getIterationDims(), subtract(getType().getDims(), getAddressedDims()));
}

Dims ScatterAddOp::getAddressedDims() { return toDims(getDims()); }

bool ScatterAddOp::movesAlong(DimAttr dim) { return llvm::is_contained(getDims(), dim); }

bool ScatterAddOp::isBlockwise(DimAttr /*dim*/) { return false; }

void ScatterAddOp::evaluate(const Evaluation &e) {
  e.forEachIndexed(e.view(getResult()), toDims(getDims()), e.viewsOf({}, getIndices()),
                   e.view(getUpdates()), true,
                   [](double &total, double &update) { total += update; });
}

Value ScatterAddOp::buildGradient(TensorBuilder &t, unsigned /*operand*/, const Cotangent &result,
                                  const BackwardPass & /*pass*/) {
  Value g = result.gradient;
  ArrayRef<DimAttr> updateDims = dimsOf(getUpdates());
  Dims read = unite(subtract(dimsOf(g), toDims(getDims())), alignedDims(getIndices()));
  Dims dims = weft::includes(updateDims, read) ? intersect(updateDims, read) : defaultLayout(read);
  return t.sum(t.create<GatherOp>(typeOf(g).withDims(dims), g, getDims(), getIndices(),
                                  /*or_zero=*/true),
               updateDims);
}

} // namespace weft
