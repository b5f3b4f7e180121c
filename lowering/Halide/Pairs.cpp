#include "lowering/Halide/Pairs.h"

#include "lowering/Halide/ScalarMath.h"

namespace weft::halide {

/// The bits of a real, with its upper half rounded to the nearest, and to even on a tie.
static Expr roundedBits(const Expr &real) {
  Expr bits = Halide::reinterpret<uint32_t>(real);
  return bits + 0x7fff + ((bits >> 16) & 1);
}

static Expr upperHalf(const Expr &word) { return word & Expr(0xffff0000U); }

Tile inPairs(Tile tile, DimAttr dim) {
  Span &span = tile.spans[dim];
  for (Expr *count : {&span.extent, &span.size, &span.capacity})
    *count = Halide::Internal::simplify(divideUp(*count, 2));
  span.origin = Halide::Internal::simplify(span.origin / 2);
  return tile;
}

Expr pairAt(mlir::Value source, DimAttr dim, const Position &position, const Elements &elements) {
  const Span &span = elements.getTile()[dim];
  Expr first = 2 * (position.coordinates.at(dim) - span.origin / 2);
  auto bitsAt = [&](const Expr &index, bool mayOverrun) {
    Position moved = position.derive();
    moved.coordinates[dim] = span.origin + index;
    moved.mayOverrun |= mayOverrun;
    return roundedBits(elements.at(source, moved));
  };
  Expr low = bitsAt(first, false) >> 16;
  if (span.isMultipleOf(2))
    return asSigned(low | upperHalf(bitsAt(first + 1, false)));
  // Lanes have slack after them, and rows do not.
  bool isAlongLanes = slopeAlongLanes(first) != 0;
  Expr high =
      bitsAt(isAlongLanes ? first + 1 : Halide::min(first + 1, span.extent - 1), isAlongLanes);
  return asSigned(low | choose(first + 1 < span.extent, upperHalf(high), Expr(0U)));
}

Expr addPairProducts(const Expr &sum, const Expr &left, const Expr &right, Multiplier multiplier) {
  // Halide's own library has this function for each width of vector.
  if (multiplier == Multiplier::Bf16)
    return Halide::Internal::Call::make(Halide::Float(32), "dpbf16ps", {sum, left, right},
                                        Halide::Internal::Call::PureExtern);
  auto low = [](const Expr &word) {
    return Halide::reinterpret<float>(Halide::reinterpret<uint32_t>(word) << 16);
  };
  auto high = [](const Expr &word) {
    return Halide::reinterpret<float>(upperHalf(Halide::reinterpret<uint32_t>(word)));
  };
  return sum + high(left) * high(right) + low(left) * low(right);
}

} // namespace weft::halide
