#include "lowering/Halide/Elements.h"

#include "dialect/Transforms/Rewriting.h"
#include "lowering/Halide/ScalarMath.h"

namespace weft::halide {

Expr Elements::at(mlir::Value value, Position &position) const {
  return asSigned(unconverted(value, position));
}

Expr Elements::unconverted(mlir::Value value, Position &position) const {
  if (auto known = position.known.find(value); known != position.known.end())
    return known->second;
  auto storage = stored.find(value);
  Expr element = storage != stored.end() ? storage->second.read(position)
                                         : compute(value.getDefiningOp(), position);
  position.known[value] = element;
  return element;
}

Expr Elements::compute(mlir::Operation *op, Position &position) const {
  return llvm::TypeSwitch<mlir::Operation *, Expr>(op)
      .Case([&](ConstantOp constant) { return constantOf(constant.getValue()); })
      .Case([&](IotaOp iota) { return position.coordinates.at(iota.getDim()); })
      .Case([&](SizeOp size) { return tile[size.getDim()].size; })
      .Case([&](GatherOp op) { return gather(op, position); })
      .Case([&](MapOp map) {
        auto inputs = llvm::map_to_vector(
            map.getInputs(), [&](mlir::Value input) { return unconverted(input, position); });
        return evaluateBody(*map.getBody(), inputs);
      })
      .Case([&](RenameOp rename) {
        Position renamed = position.derive();
        for (auto [from, to] : llvm::zip(dimsOf(rename.getInput()), dimsOf(rename)))
          renamed.coordinates[from] = position.coordinates.at(to);
        return at(rename.getInput(), renamed);
      })
      .DefaultUnreachable("an op with loops of its own is stored before it is read");
}

std::pair<Position, Expr> Elements::follow(mlir::ArrayAttr dims, mlir::ValueRange indices,
                                           bool inTile, Position &position) const {
  Position moved = position.derive();
  Expr inRange = Halide::Internal::const_true();
  for (auto [dim, index] : llvm::zip(toDims(dims), indices)) {
    Expr coordinate = at(index, position);
    moved.coordinates[dim] = coordinate;
    const Span &span = tile[dim];
    inRange =
        inRange && (inTile ? coordinate >= span.origin && coordinate < span.origin + span.extent
                           : coordinate >= 0 && coordinate < span.size);
  }
  return {std::move(moved), inRange};
}

Expr Elements::gather(GatherOp op, Position &position) const {
  auto [source, inRange] =
      follow(op.getDims(), op.getIndices(), op.getSource().getDefiningOp() != nullptr, position);
  source.mayStray |= op.getOrZero();

  DimAttr dim = toDims(op.getDims()).front();
  Expr index = source.coordinates.at(dim);
  Expr element;
  if (isSmallTable(dim) && dim.getSize() > 0 && !slopeAlongLanes(index)) {
    for (int entry = 0; entry < dim.getSize(); ++entry) {
      Position fixed = source.derive();
      fixed.coordinates[dim] = entry;
      Expr candidate = at(op.getSource(), fixed);
      element = element.defined() ? choose(index == entry, candidate, element) : candidate;
    }
  } else {
    element = at(op.getSource(), source);
  }
  if (!op.getOrZero())
    return element;
  return choose(inRange, element, Halide::Internal::make_zero(element.type()));
}

} // namespace weft::halide
