#include "dialect/Fusion/MaskBlocks.h"

#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SizeFormula.h"
#include "dialect/Transforms/GatherSinker.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace weft {

llvm::SetVector<BlockArgument> elementsBehind(Value scalar) {
  llvm::SetVector<Value> reached;
  llvm::SetVector<BlockArgument> elements;
  reached.insert(scalar);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (auto argument = dyn_cast<BlockArgument>(reached[next]))
      elements.insert(argument);
    else
      reached.insert_range(reached[next].getDefiningOp()->getOperands());
  }
  return elements;
}

namespace {

constexpr int64_t kMaskBlock = KernelOp::kMaskBlock;

/// The least and the greatest value within a block. False is less than true.
struct Extremes {
  Value low, high;
};

std::optional<int64_t> integerOf(Value value) {
  APInt number;
  return matchPattern(value, m_ConstantInt(&number)) ? std::optional(number.getSExtValue())
                                                     : std::nullopt;
}

bool hasIntervalRule(Operation *op) {
  using namespace arith;
  if (isa<AndIOp, OrIOp>(op))
    return op->getResult(0).getType().isInteger(1);
  if (isa<XOrIOp>(op))
    return op->getResult(0).getType().isInteger(1) && matchPattern(op->getOperand(1), m_One());
  if (isa<MulIOp>(op))
    return integerOf(op->getOperand(1)).value_or(0) != 0;
  if (isa<FloorDivSIOp>(op))
    return integerOf(op->getOperand(1)) > 0;
  return isa<CmpIOp, AddIOp, SubIOp, MaxSIOp, MinSIOp>(op) &&
         op->getOperand(0).getType().isInteger(32);
}

/// One scalar op on intervals.
class IntervalRule {
public:
  IntervalRule(ScalarBuilder s, Operation *op) : s(s), op(op) {}

  Extremes apply(Extremes a, Extremes b) {
    if (auto comparison = dyn_cast<arith::CmpIOp>(op))
      return compare(comparison.getPredicate(), a, b);
    Extremes result = {on(a.low, b.low), on(a.high, b.high)};
    if (isa<arith::SubIOp>(op))
      result = {on(a.low, b.high), on(a.high, b.low)};
    int64_t factor = isa<arith::MulIOp>(op) ? integerOf(op->getOperand(1)).value_or(1) : 1;
    if (factor < 0 || isa<arith::XOrIOp>(op))
      std::swap(result.low, result.high);
    if (!op->hasAttr(kWrapsAttr))
      return result;
    int64_t limit = INT32_MAX / 2 / std::abs(factor);
    Value fits = isa<arith::MulIOp>(op) ? isWithin(a, limit)
                                        : s.both(isWithin(a, limit), isWithin(b, limit));
    return {s.select(fits, result.low, s.integer(INT32_MIN)),
            s.select(fits, result.high, s.integer(INT32_MAX))};
  }

private:
  Value on(Value a, Value b) {
    Operation *copy = s.getBuilder().clone(*op);
    copy->setOperands({a, b});
    return copy->getResult(0);
  }

  Value isWithin(Extremes x, int64_t limit) {
    return s.both(s.atMost(s.integer(-limit), x.low), s.atMost(x.high, s.integer(limit)));
  }

  Extremes compare(arith::CmpIPredicate predicate, Extremes a, Extremes b) {
    using enum arith::CmpIPredicate;
    if (predicate == slt || predicate == sle)
      return {on(a.high, b.low), on(a.low, b.high)};
    if (predicate == sgt || predicate == sge)
      return {on(a.low, b.high), on(a.high, b.low)};
    if (predicate == eq)
      return {s.both(s.atMost(a.high, b.low), s.atMost(b.high, a.low)),
              s.both(s.atMost(a.low, b.high), s.atMost(b.low, a.high))};
    return {s.create<arith::OrIOp>(s.less(a.high, b.low), s.less(b.high, a.low)),
            s.create<arith::OrIOp>(s.less(a.low, b.high), s.less(b.low, a.high))};
  }

  ScalarBuilder s;
  Operation *op;
};

class BlockTable {
public:
  BlockTable(TensorBuilder &t, KernelOp kernel, DimAttr key)
      : t(t), sides{kernel.getStripAttr(), key} {
    outside.map(kernel.getBody()->getArguments(), kernel.getInputs());
    auto module = kernel->getParentOfType<ModuleOp>();
    auto offset = DimAttr::get(key.getContext(), "mask.offset", kMaskBlock);
    declareOnce(module, kernel.getLoc(), offset);
    for (auto [side, role] : llvm::zip_equal(sides, std::array{"$query", "$key"})) {
      auto copyFor = [&](DimAttr dim) {
        return DimAttr::get(dim.getContext(), (dim.getName() + role).str(), dim.getSize());
      };
      blocks.push_back(copyFor(declareBlocks(module, kernel.getLoc(), side, kMaskBlock)));
      offsets.push_back(copyFor(offset));
      SmallVector<Value> inputs = {t.iota(blocks.back()), t.iota(offsets.back()), t.size(side)};
      // The last block repeats its last position.
      positions.push_back(
          t.map(defaultLayout(alignedDims(inputs)), inputs, [](ScalarBuilder s, ValueRange x) {
            return s.create<arith::MinSIOp>(s.add(s.mul(x[0], s.integer(kMaskBlock)), x[1]),
                                            s.sub(x[2], s.integer(1)));
          }));
    }
  }

  Value build(Value visible) {
    collect(visible);
    SmallVector<Value> inputs;
    for (Extremes leaf : llvm::make_second_range(leaves))
      inputs.append({leaf.low, leaf.high});
    Dims all = unite(alignedDims(inputs), alignedDims(positions));
    Dims table = unite(intersect(all, DimAttr::getBatch(visible.getContext())), blocks);
    Dims dims = defaultLayout(unite(subtract(all, unite(blocks, offsets)), blocks));
    Value seen = t.map(dims, inputs, [&](ScalarBuilder s, ValueRange x) {
      for (auto [index, leaf] : llvm::enumerate(leaves))
        known[leaf.first] = {x[2 * index], x[2 * index + 1]};
      return evaluate(s, visible).high;
    });
    eraseDeadScalars(seen.getDefiningOp<MapOp>());
    return t.reduce(Reduction::Max, seen, table);
  }

private:
  static Dims dependenceOf(Value value) {
    if (isa<TensorType>(value.getType()))
      return Dims(dimsOf(value));
    Dims dims;
    for (Value element : elementsBehind(value))
      dims = unite(dims, dimsOf(tensorOf(element)));
    return dims;
  }

  bool hasBothSides(Value value) const { return weft::includes(dependenceOf(value), sides); }

  /// Looks through the edges of elementwise ops.
  Value resolve(Value value) const {
    if (Value tensor = tensorOf(value))
      return resolve(tensor);
    auto map = value.getDefiningOp<MapOp>();
    return map && hasBothSides(map) ? resolve(yieldedBy(map)) : value;
  }

  void collect(Value value) {
    value = resolve(value);
    Operation *op = value.getDefiningOp();
    if (isa_and_present<arith::ConstantOp>(op) || !visited.insert(value).second)
      return;
    if (op && hasBothSides(value) && hasIntervalRule(op))
      llvm::for_each(op->getOperands(), [&](Value operand) { collect(operand); });
    else if (auto gather = dyn_cast_if_present<GatherOp>(op); gather && readsCoarsely(gather))
      leaves[value] = lookUp(gather);
    else
      leaves[value] = measure(value);
  }

  Extremes evaluate(ScalarBuilder s, Value value) {
    value = resolve(value);
    if (auto found = known.find(value); found != known.end())
      return found->second;
    Operation *op = value.getDefiningOp();
    if (isa<arith::ConstantOp>(op)) {
      Value number = s.getBuilder().clone(*op)->getResult(0);
      return {number, number};
    }
    Extremes a = evaluate(s, op->getOperand(0)), b = evaluate(s, op->getOperand(1));
    return known[value] = IntervalRule(s, op).apply(a, b);
  }

  /// `value` as a tensor outside the kernel.
  Value rebuild(Value value) {
    if (isa<TensorType>(value.getType()))
      return cloneBehind(t.getBuilder(), value, outside);
    llvm::SetVector<BlockArgument> elements = elementsBehind(value);
    auto inputs =
        llvm::map_to_vector(elements, [&](Value each) { return rebuild(tensorOf(each)); });
    Value tensor =
        t.map(defaultLayout(alignedDims(inputs)), inputs, [&](ScalarBuilder s, ValueRange x) {
          IRMapping mapping;
          mapping.map(elements, x);
          return cloneBehind(s.getBuilder(), value, mapping);
        });
    rebuilt.insert(tensor.getDefiningOp());
    return tensor;
  }

  Extremes measure(Value value) {
    Value whole = rebuild(value);
    for (Operation *op : llvm::make_second_range(outside.getOperationMap()))
      rebuilt.insert(op);
    GatherSinker sinker(t, sides, positions, /*orZero=*/false,
                        [&](Operation *op) { return rebuilt.contains(op); });
    Value inBlocks = sinker.of(whole);
    Dims kept = subtract(dimsOf(inBlocks), offsets);
    Value low = t.reduce(Reduction::Min, inBlocks, kept);
    return {low, t.reduce(Reduction::Max, inBlocks, kept)};
  }

  /// As a table of blocks that the data gives is read.
  bool readsCoarsely(GatherOp gather) const {
    auto isCoarse = [&](Value index) {
      auto map = index.getDefiningOp<MapOp>();
      auto quotient = map ? yieldedBy(map).getDefiningOp<arith::FloorDivSIOp>() : nullptr;
      return !hasBothSides(index) && quotient && integerOf(quotient.getRhs()) >= kMaskBlock;
    };
    return hasBothSides(gather) && llvm::all_of(gather.getIndices(), isCoarse) &&
           intersect(subtract(dimsOf(gather.getSource()), toDims(gather.getDims())), sides).empty();
  }

  /// The one element that a pair of blocks reads, or anything if it reads several.
  Extremes lookUp(GatherOp gather) {
    SmallVector<Value> operands = {rebuild(gather.getSource())}, inputs;
    for (Value index : gather.getIndices()) {
      Extremes range = measure(index);
      operands.push_back(range.low);
      inputs.append({range.low, range.high});
    }
    Dims others = subtract(dimsOf(gather), sides);
    Dims dims = defaultLayout(unite(unite(others, subtract(alignedDims(inputs), blocks)), blocks));
    inputs.push_back(t.cloneWith(gather, operands, dims));
    auto bound = [&](bool isHigh) {
      return t.map(dims, inputs, [&](ScalarBuilder s, ValueRange x) {
        Value any = x.back().getType().isInteger(1) ? s.constant(s.getBuilder().getBoolAttr(isHigh))
                                                    : s.integer(isHigh ? INT32_MAX : INT32_MIN);
        Value element = x.back();
        for (size_t index = 0; index + 1 < x.size(); index += 2)
          element = s.select(s.equal(x[index], x[index + 1]), element, any);
        return element;
      });
    };
    return {bound(false), bound(true)};
  }

  TensorBuilder &t;
  /// Of the queries, and of the keys.
  Dims sides, blocks, offsets;
  SmallVector<Value> positions;
  IRMapping outside;
  DenseSet<Operation *> rebuilt;
  DenseSet<Value> visited;
  /// Tensors over blocks, for the values that interval arithmetic starts from.
  llvm::MapVector<Value, Extremes> leaves;
  DenseMap<Value, Extremes> known;
};

} // namespace

Value buildMaskBlocks(TensorBuilder &t, KernelOp kernel, Value visible, DimAttr key) {
  return BlockTable(t, kernel, key).build(visible);
}

} // namespace weft
