#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Rewriting.h"
#include "dialect/Transforms/TensorBuilder.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_EXPANDJOIN
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// `piece` in its place along the joined dimension, and zeros elsewhere.
Value place(TensorBuilder &t, Value piece, DimAttr part, Value position) {
  if (typeOf(piece).has(part))
    return t.gather(piece, part, position, /*orZero=*/true);
  Value inside = t.map({position, t.size(part)}, [](ScalarBuilder s, ValueRange x) {
    return s.both(s.atMost(s.integer(0), x[0]), s.less(x[0], x[1]));
  });
  return t.map({inside, piece}, [](ScalarBuilder s, ValueRange x) {
    return s.select(x[0], x[1], s.constant(s.getBuilder().getZeroAttr(x[1].getType())));
  });
}

/// Adding the pieces, rather than selecting among them, makes each one's gradient a plain slice.
Value expandJoin(JoinOp op) {
  TensorBuilder t(op);
  Dims parts = toDims(op.getParts());
  Value position = t.iota(op.getDim());
  SmallVector<Value> placed;
  for (auto [index, piece] : llvm::enumerate(op.getPieces())) {
    if (index != 0)
      position = t.map({position, t.size(parts[index - 1])},
                       [](ScalarBuilder s, ValueRange x) { return s.sub(x[0], x[1]); });
    placed.push_back(place(t, piece, parts[index], position));
  }
  return t.add(dimsOf(op), placed);
}

struct ExpandJoin : impl::ExpandJoinBase<ExpandJoin> {
  void runOnOperation() override { replaceEach<JoinOp>(getOperation(), expandJoin); }
};

} // namespace
} // namespace weft
