#include "dialect/Transforms/OutlineAttention.h"

#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/Finiteness.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Transforms/NominalSizes.h"
#include "dialect/Transforms/PairRegion.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Zeros.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_OUTLINEATTENTION
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// Every dimension of the attention weights.
Dims weightDims(AttentionOp op) {
  Dims dims = unite(dimsOf(op.getScores()), op.getKey());
  for (Value operand : {Value(op.getVisible()), Value(op.getKeep())})
    if (operand)
      dims = unite(dims, dimsOf(operand));
  return dims;
}

/// The query dimension, or null if there is one query.
DimAttr chooseStrip(AttentionOp op, const NominalSizes &sizes) {
  Dims queries = subtract(withoutBatch(weightDims(op)), unite(dimsOf(op.getValues()), op.getKey()));
  auto rank = [&](DimAttr dim) { return std::pair(dim.isPerExample(), sizes.of(dim)); };
  return queries.empty() ? DimAttr() : *std::ranges::max_element(queries, {}, rank);
}

/// Attention from its parts, with weights over `dims`. `place` gives the value for each operand.
Value buildAttention(TensorBuilder &t, AttentionOp op, ArrayRef<DimAttr> dims,
                     function_ref<Value(Value)> place) {
  Value scores = t.broadcast(place(op.getScores()), dims);
  Value visible = op.getVisible() ? place(op.getVisible()) : Value();
  Value weights = t.create<SoftmaxOp>(scores.getType(), scores, op.getKey(), visible);
  if (visible && weights.getDefiningOp()->getParentOfType<KernelOp>())
    weights.getDefiningOp()->setAttr(kHidesKeysAttr, t.getBuilder().getUnitAttr());
  if (op.getKeep())
    weights = t.contract({weights, place(op.getKeep())}, dims);
  return t.contract({weights, place(op.getValues())}, dimsOf(op));
}

/// `value`, and the inputs of every elementwise op among these for which `follow` holds.
llvm::SetVector<Value> behindMaps(Value value, function_ref<bool(Value)> follow) {
  llvm::SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next)
    if (auto map = reached[next].getDefiningOp<MapOp>(); map && follow(map))
      reached.insert_range(map.getInputs());
  return reached;
}

/// Whether `value` follows from positions and sizes alone.
bool isIndexArithmetic(Value value) {
  auto isIntegral = [](Value each) { return !typeOf(each).getElementType().isF32(); };
  return llvm::all_of(behindMaps(value, isIntegral), [&](Value each) {
    Operation *op = each.getDefiningOp();
    return isa_and_present<IotaOp, SizeOp, ConstantOp>(op) ||
           (isa_and_present<MapOp>(op) && isIntegral(each));
  });
}

/// Whether `value` is a contraction whose result has all of `dims`, or elementwise ops on one.
bool isProduct(Value value, ArrayRef<DimAttr> dims) {
  auto spans = [&](Value each) { return includes(dimsOf(each), dims); };
  return llvm::any_of(behindMaps(value, spans),
                      [&](Value each) { return spans(each) && each.getDefiningOp<ContractOp>(); });
}

/// Builds the kernel of one attention.
class Outliner {
public:
  /// It stands before `origin`. `order` has the dimensions of the weights.
  Outliner(Operation *origin, TypeRange results, DimAttr strip, DimAttr key,
           ArrayRef<DimAttr> order)
      : strip(strip), key(key), order(order),
        kernel(TensorBuilder(origin).create<KernelOp>(results, ValueRange(), strip)),
        t(OpBuilder::atBlockEnd(&kernel.getBodyRegion().emplaceBlock()), origin) {}

  Value outline(AttentionOp op) {
    if (Attribute when = op->getAttr(kWhenAttr))
      kernel->setAttr(kWhenAttr, when);
    t.create<YieldOp>(buildAttention(t, op, layout(order, key),
                                     [&](Value operand) { return place(operand, key); }));
    return kernel.getResult(0);
  }

  ValueRange outline(const PairRegion &region) {
    for (Operation *op : region.ops) {
      ArrayRef<DimAttr> dims = dimsOf(op->getResult(0));
      clone(op->getResult(0), llvm::is_contained(dims, key) ? layout(dims, key) : Dims(dims), key);
    }
    t.create<YieldOp>(
        llvm::map_to_vector(region.results, [&](Value result) { return placed.lookup(result); }));
    return kernel.getResults();
  }

private:
  /// `[..., strip, column]`, with the other dimensions in the scores' order.
  Dims layout(ArrayRef<DimAttr> dims, DimAttr column) {
    Dims last = {strip, column};
    Dims others = subtract(unite(intersect(order, dims), dims), last);
    return unite(defaultLayout(others), last);
  }

  /// Whether each query block of an op's result needs only that block of its operands.
  bool worksByStrips(Operation *producer) {
    auto indexing = dyn_cast_if_present<IndexingOpInterface>(producer);
    return indexing && indexing.isBlockwise(strip);
  }

  /// `value` inside the kernel, where it is part of a tensor over the query block and `column`.
  Value place(Value value, DimAttr column) {
    if (Value known = placed.lookup(value))
      return known;
    bool pairwise = includes(dimsOf(value), {strip, column});
    bool wanted =
        column == key ? worksByStrips(value.getDefiningOp()) : isProduct(value, {strip, column});
    if (pairwise && wanted)
      return clone(value, layout(dimsOf(value), column), column);
    if (isIndexArithmetic(value))
      return clone(value, dimsOf(value), column);
    return passIn(value);
  }

  Value placeSource(GatherOp gather, DimAttr column) {
    Dims gathered = toDims(gather.getDims());
    if (llvm::is_contained(gathered, strip))
      return passIn(gather.getSource());
    if (gathered.size() == 1 && !isSmallTable(gathered[0]) &&
        !typeOf(gather.getSource()).has(column))
      column = gathered[0];
    return place(gather.getSource(), column);
  }

  Value clone(Value value, ArrayRef<DimAttr> dims, DimAttr column) {
    Operation *producer = value.getDefiningOp();
    auto gather = dyn_cast<GatherOp>(producer);
    SmallVector<Value> operands;
    for (Value operand : producer->getOperands())
      operands.push_back(gather && operands.empty() ? placeSource(gather, column)
                                                    : place(operand, column));
    if (cast<IndexingOpInterface>(producer).keepsLayoutOfInput())
      operands.front() = t.broadcast(operands.front(), dims);
    return placed[value] = t.cloneWith(producer, operands, dims);
  }

  Value passIn(Value value) {
    Value &argument = arguments[value];
    if (argument)
      return argument;
    if (includes(dimsOf(value), {strip, key}))
      emitRemark(kernel.getLoc()) << "attention reads a whole tensor over '" << strip.getName()
                                  << "' and '" << key.getName() << "' from memory";
    return argument = addInput(kernel, value);
  }

  DimAttr strip, key;
  Dims order;
  KernelOp kernel;
  TensorBuilder t;
  DenseMap<Value, Value> placed;
  DenseMap<Value, Value> arguments;
};

/// Lets a kernel skip the keys that all its softmaxes hide, if no sum has a term for those.
void markSharedMask(Block &body, DimAttr key) {
  auto softmaxes = llvm::to_vector(body.getOps<SoftmaxOp>());
  if (softmaxes.empty() || !softmaxes.front().getVisible())
    return;
  SmallVector<Value> weights;
  for (SoftmaxOp softmax : softmaxes)
    if (softmax.getDim() == key && softmax.getVisible() == softmaxes.front().getVisible())
      weights.push_back(softmax);
  Zeros zeros(body, weights);
  auto needsHidden = [&](Operation &op) {
    return movesAlong(&op, key) ||
           ((isa<SoftmaxOp>(op) || llvm::is_contained(reducedDims(&op), key)) &&
            !zeros.isZero(op.getResult(0)));
  };
  if (llvm::none_of(body.without_terminator(), needsHidden))
    softmaxes.front()->setAttr(kHidesKeysAttr, UnitAttr::get(key.getContext()));
}

void outlinePairRegions(func::FuncOp function) {
  LoopNesting nesting(function.front());
  DenseSet<Operation *> taken;
  for (ContractOp scores : llvm::to_vector(function.getOps<ContractOp>())) {
    std::optional<PairRegion> region =
        taken.contains(scores) ? std::nullopt : PairRegion::from(scores, nesting);
    if (!region)
      continue;
    region->markMask();
    ValueRange results = Outliner(region->ops.back(), ValueRange(region->results).getTypes(),
                                  region->query, region->key, dimsOf(scores))
                             .outline(*region);
    markSharedMask(*results.front().getDefiningOp<KernelOp>().getBody(), region->key);
    for (auto [old, result] : llvm::zip_equal(region->results, results))
      old.replaceUsesWithIf(result,
                            [&](OpOperand &use) { return !region->ops.contains(use.getOwner()); });
    for (Operation *op : region->ops)
      noteRewritten(op);
    taken.insert_range(region->ops);
    for (Operation *op : llvm::reverse(region->ops))
      op->erase();
  }
}

struct OutlineAttention : impl::OutlineAttentionBase<OutlineAttention> {
  void runOnOperation() override {
    NominalSizes sizes(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      Finiteness finiteness;
      for (Block &block : function)
        finiteness.analyze(block);
      for (AttentionOp op : function.getOps<AttentionOp>())
        if (op.getVisible() && !finiteness.isFinite(op.getValues()))
          op.getValuesMutable().assign(withoutUnseen(op, op.getValues(), op.getVisible()));
    }
    replaceEach<AttentionOp>(getOperation(), [&](AttentionOp op) {
      if (DimAttr strip = chooseStrip(op, sizes))
        return Outliner(op, op.getType(), strip, op.getKey(), weightDims(op)).outline(op);
      return buildStoredAttention(op);
    });
    eraseDeadTensors(getOperation());
    if (getOperation()->hasAttr(kFindNanAttr))
      return;
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal())
        outlinePairRegions(function);
    eraseDeadTensors(getOperation());
  }
};

} // namespace

Value buildStoredAttention(AttentionOp op) {
  TensorBuilder t(op);
  return buildAttention(t, op, defaultLayout(weightDims(op)), std::identity());
}

} // namespace weft
