#include "frontend/emit/Basis.h"

#include "frontend/emit/Elementwise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace weft::frontend {
namespace {

namespace arith = mlir::arith;

bool holdsReals(mlir::Value value) { return typeOf(value).getElementType().isF32(); }

/// A subset's positions count as given.
bool isChoice(mlir::Value value) {
  return value.getDefiningOp() && !value.getDefiningOp<SubsetOp>() && !holdsReals(value);
}

/// A loop counts as one op, which a NaN in anything that it reads may have misled.
llvm::SmallVector<mlir::Value> readsOf(mlir::Operation *op) {
  if (auto end = llvm::dyn_cast<EndLoopOp>(op))
    return LoopNesting(*op->getBlock()).readsOf(end.getLoop());
  return op->getOperands();
}

/// How `value` was reduced, if it was. With `where:`, a `select` guards against an empty reduction.
std::optional<Reduction> reductionOf(mlir::Value value) {
  if (auto guard = value.getDefiningOp<MapOp>();
      guard && guard.getInputs().size() == 2 && !holdsReals(guard.getInputs()[0]))
    value = guard.getInputs()[1];
  auto reduce = value.getDefiningOp<ReduceOp>();
  return reduce && holdsReals(value) ? std::optional(reduce.getKind()) : std::nullopt;
}

bool isExtreme(mlir::Value value) {
  return reductionOf(value).value_or(Reduction::Sum) != Reduction::Sum;
}

/// The input of `map` that a scalar of its body is, perhaps widened. Null for a constant.
mlir::Value inputOf(MapOp map, mlir::Value scalar) {
  while (scalar.getDefiningOp() && scalar.getDefiningOp()->getNumOperands() == 1)
    scalar = scalar.getDefiningOp()->getOperand(0);
  auto argument = llvm::dyn_cast<mlir::BlockArgument>(scalar);
  return argument ? map.getInputs()[argument.getArgNumber()] : nullptr;
}

class BasisFinder {
public:
  BasisFinder(Emitter &emitter, Range range) : emitter(emitter), range(range) {}

  mlir::Value find(mlir::Value choice) {
    llvm::SetVector<mlir::Value> reached;
    reached.insert(choice);
    for (size_t next = 0; next < reached.size(); ++next)
      if (isChoice(reached[next]))
        reached.insert_range(readsOf(reached[next].getDefiningOp()));
    std::vector<mlir::Value> values;
    for (mlir::Value value : reached)
      if (isChoice(value))
        values.push_back(value);
    llvm::sort(values, [](mlir::Value first, mlir::Value second) {
      return first.getDefiningOp()->isBeforeInBlock(second.getDefiningOp());
    });
    for (mlir::Value value : values)
      if (mlir::Value basis = within(derive(value), dimsOf(value)))
        bases[value] = basis;
    return bases.lookup(choice);
  }

private:
  Term termOf(mlir::Value basis) {
    return basis ? emitter.read(basis) : emitter.read(Operand{0.0, range});
  }

  template <typename Op>
  mlir::Value combine(mlir::Value first, mlir::Value second) {
    return emitter.map({termOf(first), termOf(second)}, {Element::Real, Element::Real},
                       [](mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
                         return Op::create(builder, loc, in[0], in[1]);
                       });
  }

  mlir::Value either(mlir::Value first, mlir::Value second) {
    if (!first || !second || first == second)
      return first ? first : second;
    return combine<arith::MaximumFOp>(first, second);
  }

  mlir::Value within(mlir::Value basis, llvm::ArrayRef<DimAttr> dims) {
    if (!basis || weft::includes(dims, dimsOf(basis)))
      return basis;
    return emitter.create<ReduceOp>(
        emitter.tensorType(Element::Real, intersect(dimsOf(basis), dims)), Reduction::Max, basis);
  }

  mlir::Value choose(mlir::Value condition, mlir::Value ifTrue, mlir::Value ifFalse) {
    if (!condition || (!ifTrue && !ifFalse))
      return either(ifTrue, ifFalse);
    return select(emitter, emitter.read(condition), termOf(ifTrue), termOf(ifFalse)).value;
  }

  /// The basis of one side of an `and` or an `or`, where the `other` side leaves the result open.
  mlir::Value unlessDecided(mlir::Value basis, mlir::Value other, bool isAnd) {
    // A basis that many elements share, as in `argmax`, is not hidden by some of them.
    if (!basis || !other || !weft::includes(dimsOf(basis), dimsOf(other)))
      return basis;
    mlir::Value open = isAnd ? choose(other, basis, nullptr) : choose(other, nullptr, basis);
    mlir::Value doubt = bases.lookup(other);
    if (!doubt)
      return open;
    Operand own{Tensor{doubt}, range};
    return choose(emitter.read({apply(emitter, "!=", {own, own}), range}).tensor, basis, open);
  }

  /// A maximum is a NaN if any element is, so an `argmax` needs no more than that.
  mlir::Value ofComparison(mlir::ValueRange operands) {
    bool hasExtreme = llvm::any_of(operands, isExtreme);
    // `x != x` asks for NaNs.
    if (operands.size() == 2 && operands[0] == operands[1])
      return nullptr;
    mlir::Value basis;
    for (mlir::Value operand : operands) {
      if (!holdsReals(operand))
        basis = either(basis, bases.lookup(operand));
      else if (reductionOf(operand) == Reduction::Max)
        basis = either(basis, operand);
      else if (isExtreme(operand) || !hasExtreme)
        basis = either(basis, combine<arith::MinimumFOp>(operand, nullptr));
    }
    return basis;
  }

  /// What `select`, `and` or `or` hides has no part in the result.
  mlir::Value derive(mlir::Value value) {
    mlir::Operation *op = value.getDefiningOp();
    if (llvm::isa<EndLoopOp, AcrossOp>(op)) {
      mlir::Value basis;
      for (mlir::Value read : readsOf(op))
        basis = either(basis, within(ofComparison(read), {}));
      return basis;
    }
    if (llvm::any_of(op->getOperands(), holdsReals))
      return ofComparison(op->getOperands());
    auto map = llvm::dyn_cast<MapOp>(op);
    mlir::Operation *last =
        map ? map.getBody()->getTerminator()->getOperand(0).getDefiningOp() : nullptr;
    auto input = [&](unsigned index) { return inputOf(map, last->getOperand(index)); };
    auto basisOf = [&](unsigned index) {
      return input(index) ? bases.lookup(input(index)) : nullptr;
    };
    if (llvm::isa_and_present<arith::SelectOp>(last) && input(0))
      return either(basisOf(0), choose(input(0), basisOf(1), basisOf(2)));
    if (llvm::isa_and_present<arith::AndIOp, arith::OrIOp>(last)) {
      bool isAnd = llvm::isa<arith::AndIOp>(last);
      return either(unlessDecided(basisOf(0), input(1), isAnd),
                    unlessDecided(basisOf(1), input(0), isAnd));
    }
    mlir::Value basis;
    for (mlir::Value operand : op->getOperands())
      basis = either(basis, within(bases.lookup(operand), dimsOf(op->getResult(0))));
    return basis;
  }

  Emitter &emitter;
  Range range;
  llvm::DenseMap<mlir::Value, mlir::Value> bases;
};

} // namespace

mlir::Value emitBasis(Emitter &emitter, mlir::Value choice, Range range) {
  return BasisFinder(emitter, range).find(choice);
}

} // namespace weft::frontend
