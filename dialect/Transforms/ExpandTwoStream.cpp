#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Rewriting.h"
#include "dialect/Transforms/TensorBuilder.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_EXPANDTWOSTREAM
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// Each key's rank. Memory has the lowest, so that every position sees it.
Value buildKeyRanks(TensorBuilder &t, PermutationMaskOp op) {
  Value token = t.map({t.iota(op.getKey()), t.size(op.getKey()), t.size(op.getSeq())},
                      [](ScalarBuilder s, ValueRange x) { return s.sub(x[0], s.sub(x[1], x[2])); });
  Value ranks = t.gather(op.getRanks(), op.getSeq(), token, /*orZero=*/true);
  return t.map({ranks, token}, [](ScalarBuilder s, ValueRange x) {
    return s.select(s.less(x[1], s.integer(0)), s.integer(INT32_MIN), x[0]);
  });
}

void expand(PermutationMaskOp op) {
  TensorBuilder t(op);
  SmallVector<Value, 2> ranks = {buildKeyRanks(t, op), op.getRanks()};
  Value content = t.map(dimsOf(op.getContent()), ranks,
                        [](ScalarBuilder s, ValueRange x) { return s.atMost(x[0], x[1]); });
  Value query = t.map(dimsOf(op.getQuery()), ranks,
                      [](ScalarBuilder s, ValueRange x) { return s.less(x[0], x[1]); });
  replaceOp(op, {content, query});
}

/// Computes the query stream's rows of a mask, without the rest of it.
class QueryRows {
public:
  explicit QueryRows(TwoStreamOp op) : t(op), op(op) {}

  Value of(Value whole) {
    if (!typeOf(whole).has(op.getSeq()))
      return whole;
    if (Value known = rows.lookup(whole))
      return known;
    Value result = build(whole);
    return rows[whole] = result;
  }

private:
  Value build(Value whole) {
    Operation *producer = whole.getDefiningOp();
    if (!typeOf(whole).has(op.getKey()) || !isa_and_present<MapOp, ConstantOp, GatherOp>(producer))
      return t.gather(whole, op.getSeq(), op.getAt(), /*orZero=*/false);
    auto gather = dyn_cast<GatherOp>(producer);
    bool keepsSource = gather && llvm::is_contained(gather.getDims(), op.getSeq());
    SmallVector<Value> operands(producer->getOperands());
    for (Value &operand : llvm::drop_begin(operands, keepsSource ? 1 : 0))
      operand = of(operand);
    return t.cloneWith(producer, operands,
                       replaceDim(dimsOf(whole), op.getSeq(), dimsOf(op.getAt())));
  }

  TensorBuilder t;
  TwoStreamOp op;
  DenseMap<Value, Value> rows;
};

void expand(TwoStreamOp op) {
  TensorBuilder t(op);
  Value content =
      t.create<AttentionOp>(op.getContent().getType(), op.getContentScores(), op.getValues(),
                            op.getKey(), op.getContentVisible(), op.getContentKeep());
  Value visible = QueryRows(op).of(op.getQueryVisible());
  Value query = t.create<AttentionOp>(op.getQuery().getType(), op.getQueryScores(), op.getValues(),
                                      op.getKey(), visible, op.getQueryKeep());
  replaceOp(op, {content, query});
}

struct ExpandTwoStream : impl::ExpandTwoStreamBase<ExpandTwoStream> {
  void runOnOperation() override {
    getOperation().walk([](PermutationMaskOp op) { expand(op); });
    getOperation().walk([](TwoStreamOp op) { expand(op); });
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace weft
