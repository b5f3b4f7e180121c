#include "dialect/IR/Checks.h"

using namespace mlir;
using namespace weft::checks;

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

LogicalResult PermutationMaskOp::verify() {
  ArrayRef<DimAttr> ranks = dimsOf(getRanks());
  Dims mask = unite(ranks, getKey());
  return failure(failed(hasAll(*this, "the ranks", ranks, getSeq())) ||
                 failed(hasOnly(*this, "the ranks", ranks, subtract(ranks, getKey()))) ||
                 failed(hasExactly(*this, "the content mask", dimsOf(getContent()), mask)) ||
                 failed(hasExactly(*this, "the query mask", dimsOf(getQuery()), mask)));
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

LogicalResult RememberOp::verify() {
  for (auto [name, rows] : {std::pair("reuse", getReuseAttr()), std::pair("limit", getLimitAttr())})
    if (rows && rows.getInt() < 0)
      return emitOpError() << "expected a '" << name << "' of at least 0, found " << rows.getInt();
  return hasAll(*this, "the rows", dimsOf(getRows()), getSeq());
}

} // namespace weft
