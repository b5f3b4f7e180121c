#include "dialect/Interfaces/Hiding.h"

#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"

using namespace mlir;

namespace weft {

Value buildGuard(const OpBuilder &place, Operation *origin,
                 function_ref<Value(TensorBuilder &)> build) {
  struct Marker : OpBuilder::Listener {
    void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint /*previous*/) override {
      if (isa<MapOp, ReduceOp>(op))
        op->setAttr(kGuardAttr, UnitAttr::get(op->getContext()));
    }
  } marker;
  DerivedStage stage(origin, "guard");
  TensorBuilder t(place, origin);
  t.getBuilder().setListener(&marker);
  return build(t);
}

Value unlessZero(ScalarBuilder s, Value factor, Value term) {
  Value zero = s.real(0);
  return s.select(s.equal(factor, zero), zero, term);
}

Value whereUsed(TensorBuilder &t, Value factor, Value gradient) {
  Value sizes =
      t.map(gradient, [](ScalarBuilder s, ValueRange x) { return s.create<math::AbsFOp>(x[0]); });
  Value weight = t.sum(sizes, intersect(dimsOf(gradient), dimsOf(factor)));
  return t.map(dimsOf(factor), {weight, factor},
               [](ScalarBuilder s, ValueRange x) { return unlessZero(s, x[0], x[1]); });
}

/// Masks over `dims` of which each holds wherever `visible` does. They are those of its terms under
/// `and` that cost no pass over all pairs, or are stored for all pairs anyway.
static void collectImplied(TensorBuilder &t, Value visible, ArrayRef<DimAttr> dims,
                           SmallVectorImpl<Value> &implied) {
  auto map = visible.getDefiningOp<MapOp>();
  if (!map || includes(dims, dimsOf(map))) {
    implied.push_back(t.reduce(Reduction::Max, visible, intersect(dimsOf(visible), dims)));
    return;
  }
  SmallVector<Value> terms = {yieldedBy(map)};
  while (!terms.empty()) {
    Value term = terms.pop_back_val();
    if (auto both = term.getDefiningOp<arith::AndIOp>()) {
      terms.append({both.getLhs(), both.getRhs()});
    } else if (auto input = dyn_cast<BlockArgument>(term)) {
      collectImplied(t, map.getOperand(input.getArgNumber()), dims, implied);
    } else {
      auto alone = t.cloneWith(map, map.getInputs(), dimsOf(map)).getDefiningOp<MapOp>();
      auto index = std::distance(map.getBody()->begin(), term.getDefiningOp()->getIterator());
      alone.getBody()->getTerminator()->setOperand(
          0, std::next(alone.getBody()->begin(), index)->getResult(0));
      eraseDeadScalars(alone);
      if (Dims own = alignedDims(alone.getInputs()); weft::includes(dims, own))
        implied.push_back(t.cloneWith(alone, alone.getInputs(), own));
    }
  }
}

Value withoutUnseen(Operation *user, Value tensor, Value visible) {
  return buildGuard(OpBuilder(user), user, [&](TensorBuilder &t) {
    SmallVector<Value> masks;
    collectImplied(t, visible, dimsOf(tensor), masks);
    for (Value mask : masks)
      tensor = t.map(dimsOf(tensor), {mask, tensor},
                     [](ScalarBuilder s, ValueRange x) { return s.onlyIf(x[0], x[1]); });
    return tensor;
  });
}

Value finitePart(TensorBuilder &t, Value tensor) {
  return t.map(tensor, [](ScalarBuilder s, ValueRange x) {
    Value size = s.create<math::AbsFOp>(x[0]);
    return s.onlyIf(s.less(size, s.real(INFINITY)), x[0]);
  });
}

} // namespace weft
