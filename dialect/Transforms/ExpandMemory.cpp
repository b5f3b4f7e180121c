#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_EXPANDMEMORY
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// The declaration of the dimension that `past` becomes, or failure if an earlier one disagrees.
FailureOr<DimAttr> declareNext(ModuleOp module, DimOp &declared, RememberOp op, DimAttr past) {
  MLIRContext *context = op.getContext();
  AffineExpr held = getAffineDimExpr(0, context);
  SmallVector<AffineExpr> bounds = {held + getAffineDimExpr(1, context)};
  if (std::optional<uint64_t> reuse = op.getReuse())
    bounds.push_back(held + static_cast<int64_t>(*reuse));
  if (std::optional<uint64_t> limit = op.getLimit())
    bounds.push_back(getAffineConstantExpr(static_cast<int64_t>(*limit), context));
  auto formula = AffineMapAttr::get(AffineMap::get(2, 0, bounds, context));
  DimAttr seq = DimAttr::get(context, op.getSeq().getBaseName(), op.getSeq().getSize());
  ArrayAttr sources = toArray(context, {past, seq});

  if (!declared) {
    OpBuilder builder(context);
    builder.setInsertionPointToStart(module.getBody());
    for (DimOp dim : module.getOps<DimOp>())
      builder.setInsertionPointAfter(dim);
    auto next = DimAttr::get(context, (past.getName() + ".next").str(), DimAttr::kPerExample);
    declared = DimOp::create(builder, op.getLoc(), next, formula, sources, past);
  }
  if (declared.getFormulaAttr() == formula && declared.getSourcesAttr() == sources)
    return declared.getDim();
  InFlightDiagnostic error = op.emitError() << "all memories over '" << past.getName()
                                            << "' must remember the same number of rows";
  error.attachNote(declared.getLoc()) << "another number is remembered here";
  return failure();
}

/// Row `i` of the new memory is row `i + dropped` of the old one followed by the segment.
void expand(RememberOp op, TensorType type, DimAttr past, DimAttr next) {
  TensorBuilder t(op);
  Value held = t.size(past);
  Value segmentRow =
      t.map({t.iota(next), t.size(next), t.size(op.getSeq())}, [&](ScalarBuilder s, ValueRange x) {
        Value appended = x[2];
        if (std::optional<uint64_t> reuse = op.getReuse())
          appended = s.create<arith::MinSIOp>(
              appended, s.integer(static_cast<int64_t>(std::min<uint64_t>(*reuse, INT32_MAX))));
        return s.add(x[0], s.sub(appended, x[1]));
      });
  Value memoryRow = t.add(dimsOf(segmentRow), {segmentRow, held});
  Value memory = t.create<LoadOp>(type, op.getMemoryAttr());
  Value kept = t.gather(memory, past, memoryRow, /*orZero=*/true);
  Value added = t.gather(op.getRows(), op.getSeq(), segmentRow, /*orZero=*/true);
  t.create<StoreOp>(op.getMemoryAttr(), t.add(dimsOf(kept), {kept, added}));
  op.erase();
}

struct ExpandMemory : impl::ExpandMemoryBase<ExpandMemory> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    replaceEach<RecallOp>(module, [](RecallOp op) -> Value {
      return TensorBuilder(op).create<LoadOp>(op.getType(), op.getMemoryAttr());
    });

    SymbolTable symbols(module);
    DenseMap<DimAttr, DimOp> followers;
    for (DimOp dim : module.getOps<DimOp>())
      if (DimAttr past = dim.getFollowsAttr())
        followers[past] = dim;
    forEachTensorOp<RememberOp>(module, [&](RememberOp op) {
      TensorType type = symbols.lookup<GlobalOp>(op.getMemory()).getType();
      DimAttr past = memoryDim(type);
      FailureOr<DimAttr> next = declareNext(module, followers[past], op, past);
      if (failed(next))
        signalPassFailure();
      else
        expand(op, type, past, *next);
    });
  }
};

} // namespace
} // namespace weft
