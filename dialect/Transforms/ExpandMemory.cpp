#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SizeFormula.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_EXPANDMEMORY
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// The rows that a call leaves in the memories over one dimension, and those of them that it adds.
struct Growth {
  DimOp next, added;
};

/// Declares what `growth` lacks. Fails if an earlier declaration disagrees.
LogicalResult declareGrowth(ModuleOp module, Growth &growth, RememberOp op, DimAttr past) {
  MLIRContext *context = op.getContext();
  AffineExpr rows = getAffineDimExpr(0, context), given = getAffineDimExpr(1, context);
  SmallVector<AffineExpr> next = {rows + given}, added = {rows, given};
  if (std::optional<uint64_t> reuse = op.getReuse()) {
    next.push_back(rows + static_cast<int64_t>(*reuse));
    added.push_back(getAffineConstantExpr(static_cast<int64_t>(*reuse), context));
  }
  if (std::optional<uint64_t> limit = op.getLimit())
    next.push_back(getAffineConstantExpr(static_cast<int64_t>(*limit), context));
  DimAttr seq = DimAttr::get(context, op.getSeq().getBaseName(), op.getSeq().getSize());

  if (!growth.next)
    growth.next =
        declareOnce(module, op.getLoc(), derivedDim(past, "next"), next, {past, seq}, past);
  if (growth.next.getFormula() != AffineMap::get(2, 0, next, context) ||
      growth.next.getSourcesAttr() != toArray(context, {past, seq})) {
    InFlightDiagnostic error = op.emitError() << "all memories over '" << past.getName()
                                              << "' must remember the same number of rows";
    error.attachNote(growth.next.getLoc()) << "another number is remembered here";
    return failure();
  }
  if (!growth.added)
    growth.added = declareOnce(module, op.getLoc(), derivedDim(past, "added"), added,
                               {growth.next.getDim(), seq});
  return success();
}

/// Stores the last of the rows that `reuse` takes, as many as the limit leaves.
void expand(RememberOp op, TensorType type, DimAttr past, DimAttr added) {
  TensorBuilder t(op);
  Value row = t.map(
      {t.iota(added), t.size(added), t.size(op.getSeq())}, [&](ScalarBuilder s, ValueRange x) {
        Value taken = x[2];
        if (std::optional<uint64_t> reuse = op.getReuse())
          taken = s.create<arith::MinSIOp>(
              taken, s.integer(static_cast<int64_t>(std::min<uint64_t>(*reuse, INT32_MAX))));
        return s.add(x[0], s.sub(taken, x[1]));
      });
  t.create<StoreOp>(op.getMemoryAttr(),
                    t.gather(op.getRows(), op.getSeq(), row,
                             replaceDim(type.getDims(), past, dimsOf(row)), /*orZero=*/false));
  op.erase();
}

struct ExpandMemory : impl::ExpandMemoryBase<ExpandMemory> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    replaceEach<RecallOp>(module, [](RecallOp op) -> Value {
      return TensorBuilder(op).create<LoadOp>(op.getType(), op.getMemoryAttr());
    });

    SymbolTable symbols(module);
    DenseMap<DimAttr, Growth> growths;
    for (DimOp dim : module.getOps<DimOp>())
      if (DimAttr past = dim.getFollowsAttr())
        growths[past].next = dim;
    forEachTensorOp<RememberOp>(module, [&](RememberOp op) {
      TensorType type = symbols.lookup<GlobalOp>(op.getMemory()).getType();
      DimAttr past = memoryDim(type);
      if (Growth &growth = growths[past]; failed(declareGrowth(module, growth, op, past)))
        signalPassFailure();
      else
        expand(op, type, past, growth.added.getDim());
    });
  }
};

} // namespace
} // namespace weft
