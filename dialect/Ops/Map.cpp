#include "dialect/IR/Checks.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/Reference.h"
#include "dialect/Ops/ScalarProgram.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

LogicalResult MapOp::verify() {
  return hasAll(*this, "the result", getType().getDims(), allDims(getInputs()));
}

static bool isSupportedScalarOp(Operation &op) {
  using namespace arith;
  if (auto compare = dyn_cast<CmpFOp>(op))
    return llvm::is_contained({CmpFPredicate::OEQ, CmpFPredicate::ONE, CmpFPredicate::OLT,
                               CmpFPredicate::OLE, CmpFPredicate::OGT, CmpFPredicate::OGE,
                               CmpFPredicate::UNE},
                              compare.getPredicate());
  if (auto compare = dyn_cast<CmpIOp>(op))
    return !llvm::is_contained(
        {CmpIPredicate::ult, CmpIPredicate::ule, CmpIPredicate::ugt, CmpIPredicate::uge},
        compare.getPredicate());
  return isa<arith::ConstantOp, AddFOp, SubFOp, MulFOp, DivFOp, NegFOp, MaximumFOp, MinimumFOp,
             AddIOp, SubIOp, MulIOp, FloorDivSIOp, MaxSIOp, MinSIOp, AndIOp, OrIOp, XOrIOp, ShRUIOp,
             SelectOp, SIToFPOp, UIToFPOp, ExtUIOp, FPToSIOp, math::ExpOp, math::LogOp,
             math::SqrtOp, math::RsqrtOp, math::SinOp, math::CosOp, math::TanhOp, math::ErfOp,
             math::PowFOp, math::AbsFOp, math::ClampFOp, math::FloorOp>(op);
}

static LogicalResult verifyScalarOp(Operation &op) {
  if (!isSupportedScalarOp(op))
    return op.emitOpError() << "is not supported in the body of a 'weft.map'";
  Type type = op.getResult(0).getType();
  if (!type.isF32() && !type.isInteger(32) && !type.isInteger(1))
    return op.emitOpError() << "expected a result of type f32, i32 or i1, found " << type;
  return success();
}

LogicalResult MapOp::verifyRegions() {
  auto elements =
      llvm::map_to_vector(getInputs(), [](Value input) { return typeOf(input).getElementType(); });
  if (failed(verifyBody(*this, elements, getType().getElementType())))
    return failure();
  for (Operation &op : getBody()->without_terminator())
    if (failed(verifyScalarOp(op)))
      return failure();
  return success();
}

void MapOp::evaluate(const Evaluation &e) {
  ScalarProgram body(*this);
  SmallVector<View> tensors = e.viewsOf({e.view(getResult())}, getInputs());
  e.forEachElement(tensors, [&](Offsets at) {
    for (size_t index = 1; index < tensors.size(); ++index)
      body.setInput(index - 1, tensors[index][at[index]]);
    tensors[0][at[0]] = body.run();
  });
}

OpFoldResult MapOp::fold(FoldAdaptor /*adaptor*/) {
  if (auto constant = yieldedBy(*this).getDefiningOp<arith::ConstantOp>())
    return constant.getValue();
  if (isBroadcast(*this) && getOperand(0).getType() == getType())
    return getOperand(0);
  return {};
}

static LogicalResult absorbConstantsAndBroadcasts(MapOp map, PatternRewriter &rewriter) {
  bool absorbed = false;
  for (OpOperand &input : map->getOpOperands()) {
    BlockArgument element = map.getBody()->getArgument(input.getOperandNumber());
    if (auto constant = input.get().getDefiningOp<ConstantOp>(); constant && !element.use_empty()) {
      rewriter.setInsertionPointToStart(map.getBody());
      rewriter.replaceAllUsesWith(
          element, ScalarBuilder(rewriter, constant.getLoc()).constant(constant.getValue()));
      absorbed = true;
    } else if (auto producer = input.get().getDefiningOp<MapOp>();
               producer && isBroadcast(producer) && producer.getType().isPlain()) {
      rewriter.modifyOpInPlace(map, [&] { input.set(producer.getOperand(0)); });
      absorbed = true;
    }
  }
  return success(absorbed);
}

/// Computes an elementwise op over its inputs' dimensions alone, and broadcasts that.
static LogicalResult shrinkToInputs(MapOp map, PatternRewriter &rewriter) {
  Dims varying = intersect(dimsOf(map), alignedDims(map.getInputs()));
  if (isBroadcast(map) || varying.size() == dimsOf(map).size())
    return rewriter.notifyMatchFailure(map, "it repeats no arithmetic");
  TensorBuilder t(rewriter, map);
  rewriter.replaceOp(map, t.broadcast(t.cloneWith(map, map.getInputs(), varying), dimsOf(map)));
  return success();
}

void MapOp::getCanonicalizationPatterns(RewritePatternSet &results, MLIRContext * /*context*/) {
  results.add(absorbConstantsAndBroadcasts, /*benefit=*/3);
  results.add(dropUnusedInputs<MapOp>, /*benefit=*/2);
  results.add(shrinkToInputs);
}

} // namespace weft
