#include "dialect/Transforms/OneQuery.h"

#include "dialect/IR/Rewriting.h"
#include "dialect/Transforms/AffineIndex.h"

using namespace mlir;

namespace weft {

/// Such a tensor may be too large to store for all queries.
static bool isOverPairs(Value value) {
  return llvm::count_if(dimsOf(value), std::not_fn(std::mem_fn(&DimAttr::isStatic))) > 1;
}

static Value zero(TensorBuilder &t) { return t.constant(t.getBuilder().getI32IntegerAttr(0), {}); }

OneQuery::OneQuery(AttentionOp op, DimAttr query, bool mayBeEmpty)
    : query(query), key(op.getKey()), mayBeEmpty(mayBeEmpty), outside(op),
      kernel(outside.create<KernelOp>(TypeRange(), ValueRange(), DimAttr())),
      inside(OpBuilder::atBlockEnd(&kernel.getBodyRegion().emplaceBlock()), op) {}

Value OneQuery::passIn(Value value) {
  Value &argument = arguments[value];
  if (!argument)
    argument = addInput(kernel, value);
  return argument;
}

void OneQuery::takeKeys(ArrayRef<DimAttr> allParts, size_t chosen, Value chosenRows) {
  parts.assign(allParts.begin(), allParts.end());
  index = chosen;
  rows = chosenRows;
  SmallVector<Value> terms = {rows};
  for (DimAttr earlier : allParts.take_front(index))
    terms.push_back(inside.size(earlier));
  positions = inside.add(dimsOf(rows), terms);
  slices.clear();
}

Value OneQuery::of(Value whole) {
  if (Value known = slices.lookup(whole))
    return known;
  Value slice = build(whole);
  return slices[whole] = slice;
}

Value OneQuery::build(Value whole) {
  Operation *producer = whole.getDefiningOp();
  if (auto iota = dyn_cast_if_present<IotaOp>(producer); iota && iota.getDim() == key)
    return positions;
  if (auto join = dyn_cast_if_present<JoinOp>(producer);
      join && join.getDim() == key && toDims(join.getParts()) == parts) {
    Value piece = of(join.getPieces()[index]);
    if (typeOf(piece).has(parts[index]))
      piece = keysOf(piece, parts[index], rows);
    return inside.broadcast(piece, sliced(dimsOf(whole)));
  }
  bool hasKey = typeOf(whole).has(key);
  if ((hasKey || dependsOnPositionsAlone(whole)) && canRepeat(producer))
    return repeat(inside, producer, std::bind_front(&OneQuery::of, this),
                  std::bind_front(&OneQuery::passIn, this));
  if (!hasKey && isOverPairs(whole))
    return passIn(rowOutside(whole));
  Value slice = firstRow(inside, passIn(whole));
  return hasKey ? keysOf(slice, key, positions) : slice;
}

/// A KV cache comes from memory, so each block of keys asks for the next.
Value OneQuery::keysOf(Value source, DimAttr dim, Value chosen) {
  Value slice = inside.gather(source, dim, chosen, mayBeEmpty);
  if (ArrayRef<DimAttr> dims = dimsOf(chosen); !dims.empty() && dimsOf(source).back() != dim)
    slice.getDefiningOp()->setAttr(kAheadAttr,
                                   inside.getBuilder().getI64IntegerAttr(dims.back().getSize()));
  return slice;
}

/// What all keys share is computed once, before the kernel.
Value OneQuery::rowOutside(Value whole) {
  if (!typeOf(whole).has(query))
    return whole;
  if (isOverPairs(whole) && canRepeat(whole.getDefiningOp()))
    return repeat(outside, whole.getDefiningOp(), std::bind_front(&OneQuery::rowOutside, this),
                  std::identity());
  return firstRow(outside, whole);
}

/// It is zeros if there is no query.
Value OneQuery::firstRow(TensorBuilder &t, Value value) const {
  if (!typeOf(value).has(query))
    return value;
  Value row = t.gather(value, query, zero(t), /*orZero=*/true);
  // Or each key would test its range again.
  if (!typeOf(row).has(key) && typeOf(row).getElementType().isF32())
    row.getDefiningOp()->setAttr(kOnceAttr, t.getBuilder().getUnitAttr());
  return row;
}

/// Whether its result for some queries and keys needs only those of its operands.
bool OneQuery::canRepeat(Operation *producer) const {
  Dims both = {query, key};
  if (auto gather = dyn_cast_if_present<GatherOp>(producer)) {
    Dims gathered = intersect(toDims(gather.getDims()), both);
    return gathered.empty() ||
           weft::includes(gathered, intersect(dimsOf(gather.getSource()), both));
  }
  if (isa_and_present<ContractOp, ReduceOp>(producer))
    return intersect(reducedDims(producer), both).empty();
  return isa_and_present<MapOp, ConstantOp, IotaOp, SizeOp>(producer);
}

/// `pass` gives an operand that is needed whole.
Value OneQuery::repeat(TensorBuilder &t, Operation *producer, Slicer slice, Slicer pass) const {
  Value whole = producer->getResult(0);
  if (auto iota = dyn_cast<IotaOp>(producer); iota && iota.getDim() == query)
    return zero(t);
  auto gather = dyn_cast<GatherOp>(producer);
  bool passesSource = gather && !intersect(toDims(gather.getDims()), {query, key}).empty();
  SmallVector<Value> operands;
  for (Value operand : producer->getOperands())
    operands.push_back(passesSource && operands.empty() ? pass(operand) : slice(operand));
  // The sum of an elementwise op is no matmul, whose operands would be packed.
  if (isa<ContractOp>(producer))
    return t.sum(t.contract(operands, sliced(iterationDims(producer))), sliced(dimsOf(whole)));
  Value copy = t.cloneWith(producer, operands, sliced(dimsOf(whole)));
  copy.getDefiningOp()->setLoc(kernel->getLoc());
  // Without a query, an index may be out of range.
  if (gather && mayBeEmpty)
    copy.getDefiningOp<GatherOp>().setOrZero(true);
  return copy;
}

/// Blocks come first, so that each is a tile.
Dims OneQuery::sliced(ArrayRef<DimAttr> dims) const {
  Dims rest = subtract(dims, query);
  if (!llvm::is_contained(rest, key))
    return rest;
  return unite(dimsOf(rows).take_front(), replaceDim(rest, key, dimsOf(rows)));
}

ValueRange OneQuery::finish(ValueRange values) {
  inside.create<YieldOp>(ValueRange());
  // What it passes in may have been built after it.
  kernel->moveBefore(outside.getBuilder().getInsertionBlock(),
                     outside.getBuilder().getInsertionPoint());
  KernelOp finished = withResults(kernel, values);
  kernel.erase();
  return finished.getResults();
}

} // namespace weft
