#include "lowering/Halide/Elements.h"

#include "dialect/IR/Rewriting.h"
#include "dialect/Transforms/AffineIndex.h"
#include "lowering/Halide/Prefetches.h"

namespace weft::halide {

/// Whether an index has a constant so large that its product with a stride may overflow.
static bool reachesFar(const Expr &index) {
  constexpr int64_t kFar = 1 << 12;
  struct Finder : Halide::Internal::IRGraphVisitor {
    using IRGraphVisitor::visit;
    void visit(const Halide::Internal::IntImm *number) override {
      found |= std::abs(number->value) >= kFar;
    }
    bool found = false;
  } finder;
  index.accept(&finder);
  return finder.found;
}

Expr Elements::at(mlir::Value value, Position &position) const {
  return asSigned(unconverted(value, position));
}

Expr Elements::unconverted(mlir::Value value, Position &position) const {
  if (auto known = position.known.find(value); known != position.known.end())
    return known->second;
  auto reader = readers.find(value);
  Expr element =
      reader != readers.end() ? reader->second(position) : compute(value.getDefiningOp(), position);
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
        return evaluateBody(*map.getBody(), inputs, primitives);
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

std::pair<Expr, Expr> Elements::reach(mlir::Value index) const {
  // It is least and greatest at opposite corners.
  Position least;
  Position greatest;
  for (DimAttr dim : dimsOf(index)) {
    least.coordinates[dim] = tile[dim].origin;
    greatest.coordinates[dim] = tile[dim].origin + tile[dim].extent - 1;
    if (slopeAlong(index, dim).value_or(0) < 0)
      std::swap(least.coordinates[dim], greatest.coordinates[dim]);
  }
  return {at(index, least), at(index, greatest) + 1};
}

Expr Elements::gather(GatherOp op, Position &position) const {
  auto [source, inRange] =
      follow(op.getDims(), op.getIndices(), op.getSource().getDefiningOp() != nullptr, position);
  source.mayStray |= op.getOrZero();
  for (DimAttr moved : op.getOrZero() ? toDims(op.getDims()) : Dims())
    if (Expr &coordinate = source.coordinates[moved];
        moved != dimsOf(op.getSource()).back() && reachesFar(coordinate))
      coordinate = Halide::clamp(coordinate, -1, tile[moved].size);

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
  if (auto ahead = op->getAttrOfType<mlir::IntegerAttr>(kAheadAttr);
      ahead && isStored(op.getSource())) {
    const Storage &storage = storageOf(op.getSource());
    source.coordinates[dim] += static_cast<int>(ahead.getInt());
    element = prefetching(element, storage.getBuffer()(storage.promise(storage.offset(source))));
  }
  if (!op.getOrZero())
    return element;
  return choose(inRange, element, Halide::Internal::make_zero(element.type()));
}

} // namespace weft::halide
