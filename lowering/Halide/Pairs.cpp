#include "lowering/Halide/Pairs.h"

#include "lowering/Halide/ScalarMath.h"
#include "lowering/Halide/StoredReals.h"

namespace weft::halide {

namespace ir = Halide::Internal;

namespace {

/// Halide never picks this instruction, but its library has it, for vectors that are long enough.
constexpr const char *kRoundName = "vcvtne2ps2bf16";
constexpr int kFewestRoundedLanes = 16;
/// Halide cannot read halves as words. A call of this, on a load of the first halves, does.
constexpr const char *kWordsName = "weft_words";

Expr upperHalf(const Expr &word) { return word & Expr(0xffff0000U); }

/// Only lowered code shows how long a vector is: what all lanes share is a scalar by then.
class PairLowering : public ir::IRMutator {
public:
  explicit PairLowering(bool hasInstruction) : hasInstruction(hasInstruction) {}

private:
  using IRMutator::visit;

  Expr visit(const ir::Call *call) override {
    if (call->name == kWordsName)
      return loadWords(call->type, call->args.front().as<ir::Load>());
    if (call->name == kRoundName && (!hasInstruction || call->type.lanes() < kFewestRoundedLanes))
      return Halide::cast(call->type, roundedBits(call->args.front()) >> 16);
    return IRMutator::visit(call);
  }

  static Expr loadWords(Halide::Type words, const ir::Load *first) {
    const auto *vector = first->index.as<ir::Ramp>();
    int lanes = 2 * words.lanes();
    Expr index = ir::Ramp::make(vector ? vector->base : first->index, 1, lanes);
    return Halide::reinterpret(words, ir::Load::make(first->type.with_lanes(lanes), first->name,
                                                     index, {}, {}, ir::const_true(lanes), {}));
  }

  bool hasInstruction;
};

} // namespace

Tile inPairs(Tile tile, DimAttr dim) {
  Span &span = tile.spans[dim];
  for (Expr *count : {&span.extent, &span.size, &span.capacity})
    *count = ir::simplify(divideUp(*count, 2));
  span.origin = ir::simplify(span.origin / 2);
  if (span.unit > 0) {
    span.unit /= 2;
    span.listed = divideUp(span.listed, 2);
  }
  return tile;
}

Expr pairAt(mlir::Value source, DimAttr dim, const LoopNest &nest, const Elements &elements) {
  const Span &span = elements.getTile()[dim];
  Expr first = 2 * (nest.position.coordinates.at(dim) - span.origin / 2);
  auto realAt = [&](const Expr &index, bool mayOverrun) {
    Position moved = nest.position.derive();
    moved.coordinates[dim] = span.origin + index;
    moved.mayOverrun |= mayOverrun;
    return elements.at(source, moved);
  };
  bool isEven = span.isMultipleOf(2);
  auto zeroPastEnd = [&](const Expr &index, const Expr &bits) {
    return isEven ? bits : choose(index < span.extent, bits, ir::make_zero(bits.type()));
  };
  if (dim != nest.getBlock().vectorDim) {
    // Rows have no slack after them.
    Expr high = realAt(isEven ? first + 1 : Halide::min(first + 1, span.extent - 1), false);
    return asSigned(roundedBits(realAt(first, false)) >> 16 |
                    zeroPastEnd(first + 1, upperHalf(roundedBits(high))));
  }

  // Every other element would be loaded one at a time, so a vector twice as long is rounded whole.
  Expr index = ir::substitute(lane().name(), 0, first) + lane();
  Expr half =
      ir::Call::make(Halide::UInt(16), kRoundName, {realAt(index, !isEven)}, ir::Call::PureExtern);
  Func halves("halves");
  halves(nest.getVars()) = shared(zeroPastEnd(index, half));
  nest.computePerBlock(halves, 2 * nest.getBlock().lanes);
  return ir::Call::make(Halide::Int(32), kWordsName, {halves(nest.getVars())},
                        ir::Call::PureExtern);
}

void lowerPairs(Halide::Pipeline &pipeline, Multiplier multiplier) {
  if (multiplier != Multiplier::F32)
    pipeline.add_custom_lowering_pass(new PairLowering(multiplier == Multiplier::Bf16));
}

Expr addPairProducts(const Expr &sum, const Expr &left, const Expr &right, Multiplier multiplier) {
  // Halide's own library has this function for each width of vector.
  if (multiplier == Multiplier::Bf16)
    return ir::Call::make(Halide::Float(32), "dpbf16ps", {sum, left, right}, ir::Call::PureExtern);
  auto low = [](const Expr &word) {
    return Halide::reinterpret<float>(Halide::reinterpret<uint32_t>(word) << 16);
  };
  auto high = [](const Expr &word) {
    return Halide::reinterpret<float>(upperHalf(Halide::reinterpret<uint32_t>(word)));
  };
  return sum + high(left) * high(right) + low(left) * low(right);
}

} // namespace weft::halide
