#include "lowering/Gpu/Stream.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/Ops/Softmax.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft {

namespace {

/// Whether `op` gathers from a tensor that the kernel works out from its inputs.
bool gathersFromComputed(Operation *op) {
  auto gather = dyn_cast<GatherOp>(op);
  return gather && gather.getSource().getDefiningOp() &&
         !dependsOnPositionsAlone(gather.getSource());
}

/// The gradient of a pick: it lays a step's elements out along another dimension.
DimAttr spreadsOnto(Operation *op, DimAttr dim) {
  auto gather = dyn_cast<GatherOp>(op);
  if (!gather || !gather.getOrZero() || !movesAlong(op, dim) || gather.getType().has(dim))
    return nullptr;
  Dims added = subtract(dimsOf(gather), dimsOf(gather.getSource()));
  return added.size() == 1 ? added.front() : nullptr;
}

/// It is whole once the last step is done, too.
bool isRunning(Value value) {
  Operation *op = value.getDefiningOp();
  auto running = dyn_cast_if_present<RunningMaxOp>(op);
  return running ? value == running.getAfter() : op && op->hasAttr(kPeakAttr);
}

llvm::Error needsAll(Operation *op, DimAttr dim) {
  return llvm::createStringError(llvm::formatv("'{0}' needs all of '{1}' at once",
                                               stageOf(op->getLoc()).split(':').first,
                                               scheduleName(dim)));
}

} // namespace

Dims weightDimsOf(KernelOp kernel) {
  DimAttr queries = kernel.getStripAttr();
  ArrayRef<DimAttr> dims;
  // Scores may have a softmax of their own, which comes earlier.
  if (queries)
    kernel.walk([&](math::ExpOp exp) {
      if (exp->hasAttr(kWeightsAttr))
        dims = withoutBatch(dimsOf(exp->getParentOp()->getResult(0)));
    });
  return dims.size() >= 2 && dims[dims.size() - 2] == queries ? Dims(dims) : Dims();
}

bool scattersIntoResult(Operation *op) {
  return isa<ScatterAddOp>(op) && op->hasOneUse() &&
         op->user_begin()->hasTrait<OpTrait::IsTerminator>();
}

llvm::Expected<Stream> Stream::overKeys(KernelOp kernel) {
  Dims weights = weightDimsOf(kernel);
  if (weights.empty())
    return llvm::createStringError("it is not an attention");
  return of(*kernel.getBody(), kernel.getStripAttr(), weights.back());
}

llvm::Expected<Stream> Stream::of(Block &body, DimAttr rows, DimAttr dim) {
  Stream stream;
  stream.rows = rows;
  stream.dim = dim;
  stream.findBands(body);
  for (Value argument : body.getArguments())
    if (!intersect(dimsOf(argument), unite(stream.bands, dim)).empty())
      stream.phases[argument] = Phase::Step;
  for (Operation &op : body.without_terminator())
    if (llvm::Error error = stream.place(&op))
      return error;
  for (Value result : body.getTerminator()->getOperands()) {
    bool isWritten = stream.isShare(result) || isRunning(result) ||
                     (typeOf(result).has(dim) && intersect(dimsOf(result), stream.bands).empty());
    if (Operation *op = result.getDefiningOp();
        op && stream.phaseOf(result) == Phase::Step && !isWritten && !scattersIntoResult(op))
      return needsAll(op, dim);
  }
  return stream;
}

void Stream::findBands(Block &body) {
  for (GatherOp gather : body.getOps<GatherOp>()) {
    Dims along = toDims(gather.getDims());
    DimAttr band = spreadsOnto(gather, dim);
    if (gathersFromComputed(gather) && along.size() == 1 && !isSmallTable(along.front()) &&
        !weft::includes(dimsOf(gather.getSource()), {rows, dim}))
      band = band ? band : along.front();
    if (band && band != rows && band != dim)
      bands = unite(bands, band);
  }
}

bool Stream::isPick(Operation *op) const {
  return gathersFromComputed(op) && !intersect(toDims(cast<GatherOp>(op).getDims()), bands).empty();
}

DimAttr Stream::bandOf(Operation *op) const {
  Dims own = isPick(op) ? toDims(cast<GatherOp>(op).getDims()) : iterationDims(op);
  if (isa<ScatterAddOp>(op) && !scattersIntoResult(op))
    own = unite(own, dimsOf(op->getResult(0)));
  Dims found = intersect(own, bands);
  return found.empty() ? DimAttr() : found.front();
}

llvm::Error Stream::place(Operation *op) {
  Value value = op->getResult(0);
  DimAttr band = bandOf(op);
  bool readsShare = false, readsStep = false, readsTotal = false;
  for (OpOperand &use : op->getOpOperands()) {
    Value operand = use.get();
    // An input can be read anywhere.
    if (isa<BlockArgument>(operand))
      continue;
    bool isPositional = dependsOnPositionsAlone(operand);
    Dims ownBands = intersect(dimsOf(operand), bands);
    if (!isPositional && !ownBands.empty() && ownBands != Dims{band})
      return needsAll(op, ownBands.back());
    readsShare |= isShare(operand);
    readsStep |= phaseOf(operand) == Phase::Step && !isPositional;
    readsTotal |= phaseOf(operand) >= Phase::Total;
  }
  if (isa<RescaleOp>(op)) {
    phases[value] = Phase::Total;
    return llvm::Error::success();
  }

  bool spreads =
      band && (spreadsOnto(op, dim) == band ||
               (isa<ScatterAddOp>(op) && movesAlong(op, band) && !typeOf(value).has(dim)));
  bool loopsOverDim = llvm::is_contained(iterationDims(op), dim);
  bool isInStep = readsStep || loopsOverDim || band;
  if ((movesAlong(op, dim) && !spreads) || (readsTotal && isInStep))
    return needsAll(op, dim);

  bool keepsBand = band && typeOf(value).has(band);
  bool isShared = readsShare || spreads;
  if (band && (isPick(op) ? isShared || keepsBand
                          : (movesAlong(op, band) && !spreads) || (!keepsBand && !isShared)))
    return needsAll(op, band);
  if (isShared && typeOf(value).has(dim))
    return needsAll(op, dim);

  bool sumsSteps = isShared ? !keepsBand : loopsOverDim && !typeOf(value).has(dim);
  auto reduce = dyn_cast<ReduceOp>(op);
  if (reduce && (sumsSteps || isShared) && reduce.getKind() != Reduction::Sum && !isRunning(value))
    return needsAll(op, dim);
  if (sumsSteps && keepsBand)
    return needsAll(op, band);
  if (isShared && keepsBand)
    shares.insert(value);

  Phase phase = readsTotal ? Phase::After : isInStep ? Phase::Step : Phase::Before;
  if (sumsSteps && !isRunning(value) && !scattersIntoResult(op))
    phase = Phase::Total;
  for (Value result : op->getResults())
    phases[result] = phase;
  return llvm::Error::success();
}

} // namespace weft
