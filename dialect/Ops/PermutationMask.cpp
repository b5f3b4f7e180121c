#include "dialect/IR/Checks.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

LogicalResult PermutationMaskOp::verify() {
  ArrayRef<DimAttr> ranks = dimsOf(getRanks());
  Dims mask = unite(ranks, getKey());
  return failure(failed(hasAll(*this, "the ranks", ranks, getSeq())) ||
                 failed(hasOnly(*this, "the ranks", ranks, subtract(ranks, getKey()))) ||
                 failed(hasExactly(*this, "the content mask", dimsOf(getContent()), mask)) ||
                 failed(hasExactly(*this, "the query mask", dimsOf(getQuery()), mask)));
}

static void evaluateMask(const Evaluation &e, PermutationMaskOp op,
                         function_ref<bool(double, double)> sees, const View &result) {
  int64_t keys = e.example.size(op.getKey());
  int64_t past = keys - e.example.size(op.getSeq());
  if (past < 0)
    e.fail("'{0}', of size {1}, is shorter than '{2}', of size {3}", op.getKey().getName(), keys,
           op.getSeq().getName(), keys - past);
  View ranks = e.view(op.getRanks());
  int64_t step = ranks.strides.at(op.getSeq());
  e.example.forEach(result.dims,
                    {result.strides, ranks.strides, ranks.without(op.getSeq()).strides,
                     positionAlong(op.getKey())},
                    [&](Offsets at) {
                      int64_t token = at[3] - past;
                      bool seen = token < 0 || sees(ranks[at[2] + (token * step)], ranks[at[1]]);
                      result[at[0]] = seen ? 1 : 0;
                    });
}

void PermutationMaskOp::evaluate(const Evaluation &e) {
  evaluateMask(e, *this, std::less_equal<>(), e.view(getContent()));
  evaluateMask(e, *this, std::less<>(), e.view(getQuery()));
}

/// Each key's rank. Memory has the lowest, so that every position sees it.
static Value buildKeyRanks(TensorBuilder &t, PermutationMaskOp op) {
  Value token = t.map({t.iota(op.getKey()), t.size(op.getKey()), t.size(op.getSeq())},
                      [](ScalarBuilder s, ValueRange x) { return s.sub(x[0], s.sub(x[1], x[2])); });
  Value ranks = t.gather(op.getRanks(), op.getSeq(), token, /*orZero=*/true);
  return t.map({ranks, token}, [](ScalarBuilder s, ValueRange x) {
    return s.select(s.less(x[1], s.integer(0)), s.integer(INT32_MIN), x[0]);
  });
}

SmallVector<Value> PermutationMaskOp::expand(TensorBuilder &t) {
  SmallVector<Value, 2> ranks = {buildKeyRanks(t, *this), getRanks()};
  Value content = t.map(dimsOf(getContent()), ranks,
                        [](ScalarBuilder s, ValueRange x) { return s.atMost(x[0], x[1]); });
  Value query = t.map(dimsOf(getQuery()), ranks,
                      [](ScalarBuilder s, ValueRange x) { return s.less(x[0], x[1]); });
  return {content, query};
}

} // namespace weft
