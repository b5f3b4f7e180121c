#include "lowering/Schedule/Stream.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/Ops/Softmax.h"
#include "dialect/Transforms/AffineIndex.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft {

namespace {

/// Inputs and positions can be read anywhere, unlike what the kernel works out from them.
bool isComputed(Value value) { return value.getDefiningOp() && !dependsOnPositionsAlone(value); }

bool gathersFromComputed(Operation *op) {
  auto gather = dyn_cast<GatherOp>(op);
  return gather && isComputed(gather.getSource());
}

/// The gradient of a pick: it lays a step's elements out along another dimension.
DimAttr spreadsOnto(Operation *op, DimAttr dim) {
  auto gather = dyn_cast<GatherOp>(op);
  if (!gather || !gather.getOrZero() || !movesAlong(op, dim) || gather.getType().has(dim))
    return nullptr;
  Dims added = subtract(dimsOf(gather), dimsOf(gather.getSource()));
  return added.size() == 1 ? added.front() : nullptr;
}

/// Where the pick's index has no inverse, its gradient is a scatter.
bool spreads(Operation *op, DimAttr dim, DimAttr band) {
  return band && (spreadsOnto(op, dim) == band || (isa<ScatterAddOp>(op) && movesAlong(op, band) &&
                                                   !typeOf(op->getResult(0)).has(dim)));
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

bool Stream::isShared(Operation *op) const {
  return llvm::any_of(op->getOperands(), [&](Value operand) { return isShare(operand); }) ||
         spreads(op, dim, bandOf(op));
}

bool Stream::sumsSteps(Operation *op) const {
  TensorType type = typeOf(op->getResult(0));
  if (isShared(op))
    return !type.has(bandOf(op));
  return llvm::is_contained(iterationDims(op), dim) && !type.has(dim);
}

bool Stream::isInStep(Operation *op) const {
  return bandOf(op) || llvm::is_contained(iterationDims(op), dim) ||
         llvm::any_of(op->getOperands(), [&](Value operand) {
           return isComputed(operand) && phaseOf(operand) == Phase::Step;
         });
}

bool Stream::readsTotal(Operation *op) const {
  return llvm::any_of(op->getOperands(),
                      [&](Value operand) { return phaseOf(operand) >= Phase::Total; });
}

bool Stream::needsAllSteps(Operation *op) const {
  Value value = op->getResult(0);
  auto reduce = dyn_cast<ReduceOp>(op);
  bool isExtreme = reduce && reduce.getKind() != Reduction::Sum && !isRunning(value);
  return (movesAlong(op, dim) && !spreads(op, dim, bandOf(op))) ||
         (readsTotal(op) && isInStep(op)) || (isShared(op) && typeOf(value).has(dim)) ||
         (isExtreme && (sumsSteps(op) || isShared(op)));
}

DimAttr Stream::bandNeededWhole(Operation *op) const {
  DimAttr band = bandOf(op);
  for (Value operand : llvm::make_filter_range(op->getOperands(), isComputed))
    if (Dims others = subtract(intersect(dimsOf(operand), bands), band); !others.empty())
      return others.front();
  if (!band)
    return nullptr;
  bool keepsBand = typeOf(op->getResult(0)).has(band);
  if (isPick(op))
    return isShared(op) || keepsBand ? band : nullptr;
  bool works = isShared(op) || (keepsBand && !sumsSteps(op));
  return works && (!movesAlong(op, band) || spreads(op, dim, band)) ? nullptr : band;
}

llvm::Error Stream::place(Operation *op) {
  Value value = op->getResult(0);
  if (isa<RescaleOp>(op)) {
    phases[value] = Phase::Total;
    return llvm::Error::success();
  }
  if (DimAttr whole = needsAllSteps(op) ? dim : bandNeededWhole(op))
    return needsAll(op, whole);
  Phase phase = isInStep(op) ? Phase::Step : Phase::Before;
  if (readsTotal(op))
    phase = Phase::After;
  else if (sumsSteps(op) && !isRunning(value) && !scattersIntoResult(op))
    phase = Phase::Total;
  if (isShared(op) && !sumsSteps(op))
    shares.insert(value);
  for (Value result : op->getResults())
    phases[result] = phase;
  return llvm::Error::success();
}

} // namespace weft
