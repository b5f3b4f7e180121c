#include "dialect/IR/Checks.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Finiteness.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

LogicalResult GatherOp::verify() {
  TensorType source = typeOf(getSource());
  Dims dims = toDims(getDims());
  if (failed(verifyIndexed(*this, "the source", source, dims, getIndices().size())) ||
      failed(hasElements(*this, "the result", getType(), source.getElementType())))
    return failure();
  return hasExactly(*this, "the result", getType().getDims(),
                    unite(subtract(source.getDims(), dims), allDims(getIndices())));
}

Dims GatherOp::getAddressedDims() { return toDims(getDims()); }

bool GatherOp::movesAlong(DimAttr dim) {
  return getSource().getDefiningOp() && llvm::is_contained(getDims(), dim);
}

void GatherOp::evaluate(const Evaluation &e) {
  e.gather(e.view(getSource()), toDims(getDims()), e.viewsOf({}, getIndices()), getOrZero(),
           e.view(getResult()));
}

std::optional<Interval> GatherOp::inferRange(ArrayRef<Interval> operands) {
  return getOrZero() ? hullOf({operands[0].low, operands[0].high, 0}) : operands[0];
}

static bool listsSubset(Value index) {
  auto subset = skipRenames(index).getDefiningOp<SubsetOp>();
  return subset && skipRenames(index) == subset.getMembers();
}

bool GatherOp::hides(unsigned /*operand*/) { return llvm::any_of(getIndices(), listsSubset); }

Value GatherOp::buildGradient(TensorBuilder &t, unsigned /*operand*/, const Cotangent &result,
                              const BackwardPass & /*pass*/) {
  return t.create<ScatterAddOp>(getSource().getType(), result.gradient, getDims(), getIndices());
}

OpFoldResult GatherOp::fold(FoldAdaptor adaptor) {
  return getOrZero() ? Attribute() : adaptor.getSource();
}

static bool readsInPlace(GatherOp gather) {
  return llvm::all_of_zip(gather.getDims(), gather.getIndices(), [](Attribute dim, Value index) {
    auto iota = index.getDefiningOp<IotaOp>();
    return iota && iota.getDim() == dim;
  });
}

/// What `gather` only broadcasts, if anything: its source, what that repeats, or the index at which
/// it reads positions.
static Value findPassedOn(GatherOp gather) {
  if (readsInPlace(gather))
    return gather.getSource();
  if (auto map = gather.getSource().getDefiningOp<MapOp>();
      map && isBroadcast(map) && !gather.getOrZero() &&
      intersect(dimsOf(map.getOperand(0)), toDims(gather.getDims())).empty())
    return map.getOperand(0);
  if (auto iota = gather.getSource().getDefiningOp<IotaOp>(); iota && !gather.getOrZero())
    for (auto [dim, index] : llvm::zip_equal(gather.getDims(), gather.getIndices()))
      if (dim == iota.getDim())
        return index;
  return nullptr;
}

LogicalResult GatherOp::canonicalize(GatherOp op, PatternRewriter &rewriter) {
  Value passed = findPassedOn(op);
  if (!passed)
    return rewriter.notifyMatchFailure(op, "it moves elements");
  rewriter.replaceOp(op, TensorBuilder(rewriter, op).broadcast(passed, dimsOf(op)));
  return success();
}

} // namespace weft
