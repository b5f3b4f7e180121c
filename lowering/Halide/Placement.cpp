#include "lowering/Halide/Placement.h"

#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Shapes.h"
#include "lowering/Plan/Launch.h"

using namespace mlir;

namespace weft::halide {

namespace {

/// Work per element, in simple instructions, up to which a store and a load save nothing.
constexpr int kCheapWork = 3;
constexpr int kMathWork = 10;

bool isPointwise(Operation *op) {
  return isa_and_present<ConstantOp, IotaOp, SizeOp, MapOp, GatherOp, RenameOp>(op);
}

int workOf(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isPointwise(op))
    return 0;
  int work = isa<GatherOp>(op) ? 1 : 0;
  op->walk([&](Operation *scalar) {
    if (isa<math::MathDialect>(scalar->getDialect()) || isa<arith::DivFOp>(scalar))
      work += kMathWork;
    else if (isa<arith::ArithDialect>(scalar->getDialect()) && !isa<arith::ConstantOp>(scalar))
      ++work;
  });
  for (Value operand : op->getOperands())
    if (operand.hasOneUse())
      work += workOf(operand);
  return work;
}

/// Where and how a tensor's elements are wanted.
struct Demand {
  llvm::SmallSetVector<Writer *, 2> writers;
  /// Some reader wants other elements than the one at its own position, or sums over them.
  bool isIndirect = false;
  /// Some reader wants each element many times.
  bool isRepeated = false;
  bool feedsInnerLoop = false;
};

class Placer {
public:
  std::deque<Writer> run(func::FuncOp routine) {
    for (OpOperand &result : routine.front().getTerminator()->getOpOperands())
      addResult(result.get(),
                routine.getResultAttr(result.getOperandNumber(), kAccumulatesAttr) != nullptr);
    for (Operation &op : llvm::reverse(routine.front().without_terminator()))
      place(&op);
    return std::move(writers);
  }

private:
  /// A result joins the one before it unless either has loops of its own, though the epilogue of a
  /// matmul may join that matmul.
  static bool canJoin(const Writer &writer, Value result, bool accumulates) {
    Value first = writer.values.front();
    Operation *op = result.getDefiningOp();
    return writer.accumulates == accumulates && dimsOf(first) == dimsOf(result) &&
           typeOf(first).getStored() == typeOf(result).getStored() &&
           !isa_and_present<PackOp, QuantizeOp, ScatterAddOp>(first.getDefiningOp()) &&
           !isa_and_present<PackOp, ScatterAddOp, ContractOp>(op);
  }

  void addResult(Value result, bool accumulates) {
    if (writers.empty() || !canJoin(writers.back(), result, accumulates))
      writers.push_back({.isResult = true, .accumulates = accumulates});
    writers.back().values.push_back(result);
    demands[result].writers.insert(&writers.back());
  }

  static bool isOnlyReadInPlace(Value value, const Demand &demand) {
    if (demand.writers.size() != 1 || demand.isIndirect || demand.isRepeated ||
        demand.feedsInnerLoop)
      return false;
    Writer *writer = demand.writers.front();
    return !writer->product && dimsOf(writer->values.front()) == dimsOf(value);
  }

  static bool needsStorage(Operation *op, const Demand &demand) {
    Value value = op->getResult(0);
    if (isa<PackOp, QuantizeOp, ScatterAddOp>(op))
      return !value.hasOneUse() || !isa<func::ReturnOp>(*value.user_begin());
    if (RegisterTile::of(op))
      return !isOnlyReadInPlace(value, demand);
    if (isView(op) && Hints::of(op).place != PlaceHint::Scratch)
      return false;
    if (!isPointwise(op) || demand.feedsInnerLoop || op->hasAttr(kOnceAttr))
      return true;
    if (Hints::of(op).place != PlaceHint::Auto)
      return Hints::of(op).place == PlaceHint::Scratch;
    // A stored index would no longer be known to be affine.
    return !typeOf(value).getElementType().isInteger(32) &&
           (demand.writers.size() > 1 || demand.isRepeated) && workOf(value) > kCheapWork;
  }

  /// A nest that reads in place an operand of `op`, and can as well store `op` beside its own
  /// tensors. They then share that operand in registers.
  Writer *findSibling(Operation *op, const Demand &demand) {
    if (!isa<MapOp>(op) || Hints::of(op).place != PlaceHint::Auto)
      return nullptr;
    for (Value operand : op->getOperands()) {
      Demand shared = demands.lookup(operand);
      if (shared.writers.size() != 1 || shared.isIndirect || workOf(operand) <= kCheapWork)
        continue;
      Writer *sibling = shared.writers.front();
      Value first = sibling->values.front();
      auto runsLater = [&](const Writer *reader) { return turnOf(reader) > turnOf(sibling); };
      if (!sibling->isResult && first.getDefiningOp<MapOp>() &&
          first.getType() == op->getResult(0).getType() && llvm::all_of(demand.writers, runsLater))
        return sibling;
    }
    return nullptr;
  }

  ptrdiff_t turnOf(const Writer *writer) const {
    return llvm::find_if(writers, [&](const Writer &each) { return &each == writer; }) -
           writers.begin();
  }

  void place(Operation *op) {
    Value value = op->getResult(0);
    Demand demand = demands.lookup(value);
    if (demand.writers.empty())
      return;
    if (needsStorage(op, demand)) {
      Writer *sibling = findSibling(op, demand);
      Writer *writer = sibling ? sibling : &writers.emplace_front();
      writer->values.push_back(value);
      demand = {};
      demand.writers.insert(writer);
    }
    bool isProduct = RegisterTile::of(op).has_value();
    if (isProduct)
      demand.writers.front()->product = cast<ContractOp>(op);

    for (OpOperand &use : op->getOpOperands()) {
      Demand &upstream = demands[use.get()];
      bool isMoved = isa<GatherOp, RenameOp>(op) && use.getOperandNumber() == 0;
      upstream.writers.insert_range(demand.writers);
      upstream.isIndirect |= demand.isIndirect || isMoved || !isPointwise(op);
      upstream.isRepeated |=
          demand.isRepeated || dimsOf(use.get()).size() < iterationDims(op).size();
      upstream.feedsInnerLoop |= isProduct && !typeOf(use.get()).has(dimsOf(value).back());
    }
  }

  std::deque<Writer> writers;
  DenseMap<Value, Demand> demands;
};

} // namespace

std::deque<Writer> placeTensors(func::FuncOp routine) { return Placer().run(routine); }

} // namespace weft::halide
