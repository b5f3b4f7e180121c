#include "dialect/IR/Checks.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

/// `stream` qualifies the operands' names, and `others` are the dimensions of mask and dropout.
static LogicalResult verifyStream(Operation *op, StringRef stream, Value scores, Value values,
                                  ArrayRef<DimAttr> others, DimAttr key, Value result) {
  if (failed(hasAll(op, "the " + stream + "scores", dimsOf(scores), key)) ||
      failed(hasAll(op, "the values", dimsOf(values), key)))
    return failure();
  return hasExactly(op, "the " + stream + "result", dimsOf(result),
                    subtract(unite(allDims({scores, values}), others), key));
}

LogicalResult AttentionOp::verify() {
  return verifyStream(*this, "", getScores(), getValues(), allDims({getVisible(), getKeep()}),
                      getKey(), getResult());
}

void AttentionOp::evaluate(const Evaluation &e) {
  e.attend(e.view(getScores()), e.orOnes(getVisible()), e.orOnes(getKeep()), e.view(getValues()),
           getKey(), e.view(getResult()));
}

LogicalResult TwoStreamOp::verify() {
  Dims mask{getSeq(), getKey()};
  Dims content = allDims({getContentVisible(), getContentKeep()});
  Dims query =
      unite(subtract(dimsOf(getQueryVisible()), getSeq()), allDims({getAt(), getQueryKeep()}));
  return failure(failed(hasAll(*this, "the content mask", dimsOf(getContentVisible()), mask)) ||
                 failed(hasAll(*this, "the query mask", dimsOf(getQueryVisible()), mask)) ||
                 failed(verifyStream(*this, "content ", getContentScores(), getValues(), content,
                                     getKey(), getContent())) ||
                 failed(verifyStream(*this, "query ", getQueryScores(), getValues(), query,
                                     getKey(), getQuery())));
}

void TwoStreamOp::evaluate(const Evaluation &e) {
  View values = e.view(getValues());
  e.attend(e.view(getContentScores()), e.view(getContentVisible()), e.orOnes(getContentKeep()),
           values, getKey(), e.view(getContent()));

  View everyRow = e.view(getQueryVisible());
  View at = e.view(getAt());
  Elements storage;
  View rows = e.temporary(storage, unite(at.dims, subtract(everyRow.dims, getSeq())));
  e.gather(everyRow, getSeq(), at, false, rows);
  e.attend(e.view(getQueryScores()), rows, e.orOnes(getQueryKeep()), values, getKey(),
           e.view(getQuery()));
}

namespace {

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

} // namespace

SmallVector<Value> TwoStreamOp::expand(TensorBuilder &t) {
  Value content = t.create<AttentionOp>(getContent().getType(), getContentScores(), getValues(),
                                        getKey(), getContentVisible(), getContentKeep());
  Value visible = QueryRows(*this).of(getQueryVisible());
  Value query = t.create<AttentionOp>(getQuery().getType(), getQueryScores(), getValues(), getKey(),
                                      visible, getQueryKeep());
  return {content, query};
}

} // namespace weft
