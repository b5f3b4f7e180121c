#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Ops/Softmax.h"
#include "lowering/Passes.h"
#include "lowering/Schedule/BlockSchedule.h"
#include "lowering/Schedule/Stream.h"
#include "lowering/Schedule/Tiles.h"

#include <cfloat>

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_STREAMATTENTIONPASS
#include "lowering/Passes.h.inc"

namespace {

using Phase = Stream::Phase;

/// A copy for each query of a block must fit in shared memory.
constexpr int64_t kLargestTableOfRow = 64;

/// What turns weights taken from the maximum `before` into those taken from `after`. A row whose
/// maximum is not above `floor` has no weights yet, so what it has gathered is dropped once it
/// does.
Value correction(ScalarBuilder s, Value before, Value after, Value floor) {
  Value shrunk = s.create<math::ExpOp>(s.sub(before, after));
  Value kept = s.create<arith::MaximumFOp>(shrunk, s.real(FLT_MIN));
  return s.select(s.less(floor, after), s.onlyIf(s.less(floor, before), kept), s.real(1));
}

void makeSoftmaxOnline(ReduceOp peak, const Stream &stream) {
  auto floor = peak->getAttrOfType<FloatAttr>(kPeakAttr);
  SmallVector<Operation *> sums;
  llvm::SetVector<Operation *> reached;
  reached.insert(peak);
  for (size_t next = 0; next < reached.size(); ++next)
    if (Operation *op = reached[next]; op->getNumResults() > 0) {
      if (stream.phaseOf(op->getResult(0)) == Phase::Total)
        sums.push_back(op);
      else
        reached.insert_range(op->getUsers());
    }

  TensorBuilder t(OpBuilder(peak->getNextNode()), peak);
  auto running = t.create<RunningMaxOp>(peak.getType(), peak.getType(), peak);
  peak.getResult().replaceAllUsesExcept(running.getAfter(), running);
  Value factor = t.map(dimsOf(peak), running.getResults(), [&](ScalarBuilder s, ValueRange x) {
    return correction(s, x[0], x[1], s.constant(floor));
  });
  for (Operation *sum : sums) {
    Value terms = sum->getResult(0);
    OpBuilder after(sum->getNextNode());
    auto total = RescaleOp::create(after, sum->getLoc(), terms.getType(), terms, factor);
    terms.replaceAllUsesExcept(total, total);
  }
}

/// The gradient of a small table of biases. Threads that add to one element must take turns, so
/// each query first gathers its own copy.
void scatterByRows(ScatterAddOp scatter, const Stream &stream) {
  Dims table = toDims(scatter.getDims());
  if (!scattersIntoResult(scatter) ||
      !weft::includes(reducedDims(scatter), {stream.rows, stream.dim}) ||
      !llvm::all_of(table, std::mem_fn(&DimAttr::isStatic)) ||
      nominalElements(table) > kLargestTableOfRow || stream.bandOf(scatter))
    return;
  Dims own = unite(subtract(iterationDims(scatter), unite(table, stream.dim)), table);
  TensorBuilder t(scatter);
  Value ofRows = t.create<ScatterAddOp>(scatter.getType().withDims(own), scatter.getUpdates(),
                                        scatter.getDims(), scatter.getIndices());
  Value sum = t.create<ReduceOp>(scatter.getType(), Reduction::Sum, ofRows);
  replaceOp(scatter, sum);
}

/// Marks the loop, and has a block take one head, or one query of a group, at a time.
void setStream(KernelOp kernel, const Stream &stream, ArrayRef<DimAttr> separate) {
  Schedule schedule = Schedule::of(kernel);
  for (DimAttr dim : separate)
    if (!llvm::is_contained(llvm::map_range(schedule.tiles, std::mem_fn(&Tiling::dim)), dim) &&
        whyNotTile(kernel, dim).empty())
      schedule.tiles.push_back({dim, 1});
  schedule.applyTo(kernel);
  BlockSchedule block = BlockSchedule::of(kernel).value_or(BlockSchedule());
  block.rows = stream.rows;
  block.streamed = stream.dim;
  block.applyTo(kernel);
}

/// Moves the gradients of keys and values to a second kernel, whose blocks each keep some keys and
/// pass over the queries. Every gradient then gathers in the registers of one block.
class BackwardSplit {
public:
  BackwardSplit(KernelOp whole, const Stream &overKeys)
      : whole(whole), overKeys(overKeys), queries(overKeys.rows), keys(overKeys.dim) {}

  /// Returns false, and changes nothing, if there is nothing to move.
  bool run(ArrayRef<DimAttr> separate) {
    SmallVector<Value> stay, move;
    for (Value result : whole.getResults())
      (belongsToKeys(result) ? move : stay).push_back(result);
    if (move.empty())
      return false;
    IRMapping copies;
    auto copy = cast<KernelOp>(OpBuilder(whole->getNextNode()).clone(*whole, copies));
    KernelOp byKeys = keepOnly(copy, llvm::map_to_vector(move, [&](Value result) {
                                 return copies.lookup(yielded(result));
                               }));
    llvm::Expected<Stream> overQueries = Stream::of(*byKeys.getBody(), keys, queries);
    if (!overQueries) {
      llvm::consumeError(overQueries.takeError());
      byKeys.erase();
      return false;
    }
    for (auto [result, moved] : llvm::zip_equal(move, byKeys.getResults()))
      result.replaceAllUsesWith(moved);
    tileKeys(byKeys);

    SmallVector<Value> passed = findRowTerms(byKeys, copies);
    auto kept = llvm::map_to_vector(stay, yielded);
    llvm::append_range(kept, passed);
    KernelOp byQueries = withResults(whole, kept);
    for (auto [result, remade] : llvm::zip(stay, byQueries.getResults()))
      result.replaceAllUsesWith(remade);
    whole.erase();
    for (auto [term, result] :
         llvm::zip_equal(passed, byQueries.getResults().take_back(passed.size())))
      copies.lookup(term).replaceAllUsesWith(addInput(byKeys, result));
    eraseDeadTensors(byKeys.getBodyRegion());
    eraseDeadTensors(byQueries.getBodyRegion());
    setStream(byKeys, *overQueries, separate);
    if (kept.empty())
      byQueries.erase();
    else if (!stay.empty())
      setStream(byQueries, overKeys, separate);
    return true;
  }

private:
  static Value yielded(Value result) {
    return cast<KernelOp>(result.getDefiningOp())
        .getBody()
        ->getTerminator()
        ->getOperand(cast<OpResult>(result).getResultNumber());
  }

  /// Keys that all examples share have too few blocks to fill a device, and stay.
  bool belongsToKeys(Value result) const {
    TensorType type = typeOf(result);
    return type.isBatched() && type.has(keys) && !type.has(queries);
  }

  static KernelOp keepOnly(KernelOp kernel, ValueRange values) {
    KernelOp remade = withResults(kernel, values);
    kernel.erase();
    eraseDeadTensors(remade.getBodyRegion());
    return remade;
  }

  void tileKeys(KernelOp kernel) const {
    Schedule schedule = Schedule::of(kernel);
    int64_t size = BlockSchedule::of(kernel).value_or(BlockSchedule()).keyBlock;
    for (Tiling tile : schedule.tiles)
      if (tile.dim == queries)
        size = tile.size;
    llvm::erase_if(schedule.tiles,
                   [&](Tiling tile) { return tile.dim == queries || tile.dim == keys; });
    schedule.tiles.push_back({keys, size});
    schedule.parts = 1;
    schedule.inOrder.clear();
    schedule.applyTo(kernel);
  }

  /// The sums that each query needs, such as the mean of its gradient. The first kernel stores
  /// them, or the second would compute them again for every block of keys.
  SmallVector<Value> findRowTerms(KernelOp byKeys, const IRMapping &copies) const {
    DenseSet<Value> live;
    for (Operation &op : *byKeys.getBody())
      live.insert_range(op.getResults());
    SmallVector<Value> terms;
    Schedule schedule = Schedule::of(whole);
    for (Operation &op : *KernelOp(whole).getBody())
      if (isa<ReduceOp, ContractOp>(op))
        if (Value term = op.getResult(0); overKeys.phaseOf(term) == Phase::Before &&
                                          live.contains(copies.lookup(term)) &&
                                          typeOf(term).isBatched() && typeOf(term).has(queries) &&
                                          !schedule.isSummedOverTiles(term))
          terms.push_back(term);
    return terms;
  }

  KernelOp whole;
  const Stream &overKeys;
  DimAttr queries, keys;
};

void streamAttention(KernelOp kernel) {
  Dims weights = weightDimsOf(kernel);
  if (weights.empty())
    return;
  llvm::Expected<Stream> stream = Stream::overKeys(kernel);
  if (!stream) {
    emitRemark(kernel.getLoc()) << "attention keeps whole rows of scores in device memory, since "
                                << llvm::toString(stream.takeError());
    return;
  }
  for (ReduceOp reduce : llvm::to_vector(kernel.getBody()->getOps<ReduceOp>()))
    if (reduce->hasAttr(kPeakAttr) && llvm::is_contained(reducedDims(reduce), stream->dim))
      makeSoftmaxOnline(reduce, *stream);
  if (BlockSchedule::of(kernel).value_or(BlockSchedule()).owners == 1)
    for (ScatterAddOp scatter : llvm::to_vector(kernel.getBody()->getOps<ScatterAddOp>()))
      scatterByRows(scatter, *stream);
  // The body has changed.
  *stream = llvm::cantFail(Stream::overKeys(kernel));
  ArrayRef<DimAttr> separate = ArrayRef(weights).drop_back(2);
  if (!BackwardSplit(kernel, *stream).run(separate))
    setStream(kernel, *stream, separate);
}

struct StreamAttention : impl::StreamAttentionPassBase<StreamAttention> {
  void runOnOperation() override {
    for (KernelOp kernel : llvm::to_vector(getOperation().getOps<KernelOp>()))
      streamAttention(kernel);
  }
};

} // namespace
} // namespace weft
