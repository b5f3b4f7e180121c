#include "dialect/IR/Checks.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

static LogicalResult verifyTotalSize(JoinOp join, ArrayRef<DimAttr> parts) {
  DimAttr dim = join.getDim();
  if (!dim.isStatic() || !llvm::all_of(parts, std::mem_fn(&DimAttr::isStatic)))
    return success();
  int64_t total = 0;
  for (DimAttr part : parts)
    total += part.getSize();
  if (total == dim.getSize())
    return success();
  return join.emitOpError() << "expected parts that add up to " << spell(dim) << ", found "
                            << total;
}

LogicalResult JoinOp::verify() {
  Dims parts = toDims(getParts());
  if (parts.empty() || parts.size() != getPieces().size())
    return emitOpError() << "expected one piece for each of " << spell(parts)
                         << " and at least one, found " << getPieces().size();
  if (failed(hasAll(*this, "the result", getType().getDims(), getDim())))
    return failure();
  Dims others = subtract(getType().getDims(), getDim());
  for (auto [index, piece] : llvm::enumerate(getPieces())) {
    std::string subject = "piece " + std::to_string(index);
    if (failed(hasElements(*this, subject, typeOf(piece), getType().getElementType())) ||
        failed(hasOnly(*this, subject, dimsOf(piece), unite(others, parts[index]))))
      return failure();
  }
  return verifyTotalSize(*this, parts);
}

void JoinOp::evaluate(const Evaluation &e) {
  DimAttr dim = getDim();
  Dims parts = toDims(getParts());
  int64_t total = 0;
  for (DimAttr part : parts)
    total += e.example.size(part);
  if (total != e.example.size(dim))
    e.fail("the parts add up to {0}, but '{1}' has size {2}", total, dim.getName(),
           e.example.size(dim));
  View result = e.view(getResult());
  int64_t start = 0;
  for (auto [part, piece] : llvm::zip_equal(parts, getPieces()))
    for (int64_t position : llvm::seq(e.example.size(part)))
      e.copy(e.view(piece).at(part, position), result.at(dim, start++));
}

/// `piece` in its place along the joined dimension, and zeros elsewhere.
static Value placePiece(TensorBuilder &t, Value piece, DimAttr part, Value position) {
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
SmallVector<Value> JoinOp::expand(TensorBuilder &t) {
  Dims parts = toDims(getParts());
  Value position = t.iota(getDim());
  SmallVector<Value> placed;
  for (auto [index, piece] : llvm::enumerate(getPieces())) {
    if (index != 0)
      position = t.map({position, t.size(parts[index - 1])},
                       [](ScalarBuilder s, ValueRange x) { return s.sub(x[0], x[1]); });
    placed.push_back(placePiece(t, piece, parts[index], position));
  }
  return {t.add(dimsOf(*this), placed)};
}

} // namespace weft
