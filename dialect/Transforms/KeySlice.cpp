#include "dialect/Transforms/KeySlice.h"

#include "dialect/IR/Rewriting.h"
#include "dialect/Transforms/AffineIndex.h"

using namespace mlir;

namespace weft {

/// Such a tensor may be too large to store for all queries.
static bool isOverPairs(Value value) {
  return llvm::count_if(dimsOf(value), std::not_fn(std::mem_fn(&DimAttr::isStatic))) > 1;
}

static Value zero(TensorBuilder &t) { return t.constant(t.getBuilder().getI32IntegerAttr(0), {}); }

/// Whether its result for some positions of `cut` needs only those of its operands.
static bool canRepeat(Operation *producer, ArrayRef<DimAttr> cut) {
  if (auto gather = dyn_cast_if_present<GatherOp>(producer)) {
    Dims gathered = intersect(toDims(gather.getDims()), cut);
    return gathered.empty() || weft::includes(gathered, intersect(dimsOf(gather.getSource()), cut));
  }
  if (isa_and_present<ContractOp, ReduceOp>(producer))
    return intersect(reducedDims(producer), cut).empty();
  return isa_and_present<MapOp, ConstantOp, IotaOp, SizeOp>(producer);
}

bool KeySlice::storesPairs(AttentionOp op) {
  llvm::SetVector<Value> reached(llvm::from_range, op->getOperands());
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *producer = reached[next].getDefiningOp();
    if (!producer || !isOverPairs(reached[next]))
      continue;
    if (!typeOf(reached[next]).has(op.getKey()) || !canRepeat(producer, op.getKey()))
      return true;
    reached.insert_range(producer->getOperands());
  }
  return false;
}

KeySlice::KeySlice(AttentionOp op, DimAttr query, bool mayBeEmpty)
    : query(query), key(op.getKey()), queries(subtract(dimsOf(op), dimsOf(op.getValues()))),
      mayBeEmpty(mayBeEmpty), outside(op),
      kernel(outside.create<KernelOp>(TypeRange(), ValueRange(), DimAttr())),
      inside(OpBuilder::atBlockEnd(&kernel.getBodyRegion().emplaceBlock()), op) {}

Value KeySlice::passIn(Value value) {
  Value &argument = arguments[value];
  if (!argument)
    argument = addInput(kernel, value);
  return argument;
}

void KeySlice::takeKeys(ArrayRef<DimAttr> allParts, size_t chosen, Value chosenRows) {
  parts.assign(allParts.begin(), allParts.end());
  index = chosen;
  rows = chosenRows;
  SmallVector<Value> terms = {rows};
  for (DimAttr earlier : allParts.take_front(index))
    terms.push_back(inside.size(earlier));
  positions = inside.add(dimsOf(rows), terms);
  slices.clear();
}

Value KeySlice::of(Value whole) {
  if (Value known = slices.lookup(whole))
    return known;
  Value slice = build(whole);
  return slices[whole] = slice;
}

Value KeySlice::build(Value whole) {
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
  if (isWorthRepeating(whole) && canRepeat(producer, {query, key}))
    return repeat(inside, producer, std::bind_front(&KeySlice::of, this),
                  std::bind_front(&KeySlice::passIn, this));
  if (!hasKey && isOverPairs(whole))
    return passIn(rowOutside(whole));
  Value slice = firstRow(inside, passIn(whole));
  return hasKey ? keysOf(slice, key, positions) : slice;
}

/// Keys come from memory, so each asks for a later one. One query passes over a block too quickly
/// for any nearer than the next block's.
Value KeySlice::keysOf(Value source, DimAttr dim, Value chosen) {
  constexpr int64_t kKeysAhead = 16;
  Value slice = inside.gather(source, dim, chosen, mayBeEmpty);
  if (ArrayRef<DimAttr> dims = dimsOf(chosen); !dims.empty() && dimsOf(source).back() != dim)
    slice.getDefiningOp()->setAttr(kAheadAttr, inside.getBuilder().getI64IntegerAttr(
                                                   query ? dims.back().getSize() : kKeysAhead));
  return slice;
}

/// What all keys share is computed once, before the kernel.
Value KeySlice::rowOutside(Value whole) {
  if (!typeOf(whole).has(query))
    return whole;
  if (isOverPairs(whole) && canRepeat(whole.getDefiningOp(), {query, key}))
    return repeat(outside, whole.getDefiningOp(), std::bind_front(&KeySlice::rowOutside, this),
                  std::identity());
  return firstRow(outside, whole);
}

/// It is zeros if there is no query.
Value KeySlice::firstRow(TensorBuilder &t, Value value) const {
  if (!typeOf(value).has(query))
    return value;
  Value row = t.gather(value, query, zero(t), /*orZero=*/true);
  // Or each key would test its range again.
  if (!typeOf(row).has(key) && typeOf(row).getElementType().isF32())
    row.getDefiningOp()->setAttr(kOnceAttr, t.getBuilder().getUnitAttr());
  return row;
}

/// With many queries, the keys and the values are computed once, before the kernel.
bool KeySlice::isWorthRepeating(Value whole) const {
  if (dependsOnPositionsAlone(whole))
    return true;
  return typeOf(whole).has(key) &&
         (query || !intersect(dimsOf(whole), queries).empty() ||
          (whole.hasOneUse() && isa_and_present<MapOp, GatherOp>(whole.getDefiningOp())));
}

/// `pass` gives an operand that is needed whole.
Value KeySlice::repeat(TensorBuilder &t, Operation *producer, Slicer slice, Slicer pass) const {
  Value whole = producer->getResult(0);
  if (auto iota = dyn_cast<IotaOp>(producer); iota && iota.getDim() == query)
    return zero(t);
  auto gather = dyn_cast<GatherOp>(producer);
  bool passesSource = gather && !intersect(toDims(gather.getDims()), {query, key}).empty();
  SmallVector<Value> operands;
  for (Value operand : producer->getOperands())
    operands.push_back(passesSource && operands.empty() ? pass(operand) : slice(operand));
  // The sum of an elementwise op is no matmul, whose operands would be packed.
  if (query && isa<ContractOp>(producer))
    return t.sum(t.contract(operands, sliced(iterationDims(producer))), sliced(dimsOf(whole)));
  Value copy = t.cloneWith(producer, operands, sliced(dimsOf(whole)));
  copy.getDefiningOp()->setLoc(kernel->getLoc());
  // Without a query, an index may be out of range.
  if (gather && mayBeEmpty)
    copy.getDefiningOp<GatherOp>().setOrZero(true);
  return copy;
}

/// Blocks come first, so that each is a tile. Queries and keys are a matmul's rows and columns.
Dims KeySlice::sliced(ArrayRef<DimAttr> dims) const {
  Dims rest = subtract(dims, query);
  if (!llvm::is_contained(rest, key))
    return rest;
  if (Dims own = intersect(rest, queries); !query && !own.empty())
    rest = unite(subtract(rest, unite(own, key)), unite(own, key));
  return unite(dimsOf(rows).take_front(), replaceDim(rest, key, dimsOf(rows)));
}

ValueRange KeySlice::finish(ValueRange values) {
  inside.create<YieldOp>(ValueRange());
  // What it passes in may have been built after it.
  kernel->moveBefore(outside.getBuilder().getInsertionBlock(),
                     outside.getBuilder().getInsertionPoint());
  KernelOp finished = withResults(kernel, values);
  kernel.erase();
  return finished.getResults();
}

} // namespace weft
