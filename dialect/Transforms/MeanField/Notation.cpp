#include "dialect/Transforms/MeanField/Notation.h"

#include "dialect/IR/Builders.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SourceNames.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace weft::meanfield {
namespace {

using Strength = Phrase::Strength;
using Words = SmallVector<std::string>;

std::string atLeast(Strength strength, const Phrase &phrase) {
  return phrase.strength < strength ? "(" + phrase.text + ")" : phrase.text;
}

Phrase infix(const Phrase &left, StringRef symbol, Strength strength, const Phrase &right) {
  // Adding a negative number reads as subtracting, and the other way round.
  if (strength == Strength::Sum && right.strength == Strength::Negation)
    return infix(left, symbol == "+" ? "-" : "+", strength, {right.text.substr(1)});
  if (strength == Strength::Sum && right.text == "0")
    return left;
  auto tighter = static_cast<Strength>(static_cast<int>(strength) + 1);
  return {atLeast(strength, left) + " " + symbol.str() + " " + atLeast(tighter, right), strength};
}

Phrase call(StringRef name, ArrayRef<Phrase> operands, const Words &more = {}) {
  Words words = llvm::map_to_vector(operands, std::mem_fn(&Phrase::text));
  words.append(more);
  return {name.str() + "(" + llvm::join(words, ", ") + ")"};
}

Phrase constant(Attribute value) {
  if (auto truth = dyn_cast<BoolAttr>(value))
    return {truth.getValue() ? "true" : "false"};
  auto real = dyn_cast<FloatAttr>(value);
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format(
      real ? "%.7g" : "%.0f",
      real ? real.getValueAsDouble() : static_cast<double>(cast<IntegerAttr>(value).getInt()));
  return {text, text.starts_with("-") ? Strength::Negation : Strength::Whole};
}

/// A predicate's name ends in the same two letters for reals and integers.
Phrase comparison(StringRef predicate, ArrayRef<Phrase> in) {
  StringRef symbol = llvm::StringSwitch<StringRef>(predicate.take_back(2))
                         .Case("eq", "==")
                         .Case("ne", "!=")
                         .Case("lt", "<")
                         .Case("le", "<=")
                         .Case("gt", ">")
                         .Default(">=");
  return infix(in[0], symbol, Strength::Comparison, in[1]);
}

Phrase scalar(Operation *op, ArrayRef<Phrase> in) {
  using namespace arith;
  return TypeSwitch<Operation *, Phrase>(op)
      .Case([](arith::ConstantOp number) { return constant(number.getValue()); })
      .Case<AddFOp, AddIOp>([&](auto) { return infix(in[0], "+", Strength::Sum, in[1]); })
      .Case<SubFOp, SubIOp>([&](auto) { return infix(in[0], "-", Strength::Sum, in[1]); })
      .Case<MulFOp, MulIOp>([&](auto) { return infix(in[0], "*", Strength::Product, in[1]); })
      .Case([&](DivFOp) { return infix(in[0], "/", Strength::Product, in[1]); })
      .Case([&](FloorDivSIOp) { return infix(in[0], "//", Strength::Product, in[1]); })
      .Case([&](AndIOp) { return infix(in[0], "and", Strength::And, in[1]); })
      .Case([&](OrIOp) { return infix(in[0], "or", Strength::Or, in[1]); })
      .Case([&](XOrIOp) { return Phrase{"not " + atLeast(Strength::Not, in[0]), Strength::Not}; })
      .Case(
          [&](NegFOp) { return Phrase{"-" + atLeast(Strength::Whole, in[0]), Strength::Negation}; })
      .Case<CmpFOp, CmpIOp>(
          [&](auto test) { return comparison(stringifyEnum(test.getPredicate()), in); })
      .Case<MaximumFOp, MaxSIOp>([&](auto) { return call("maximum", in); })
      .Case<MinimumFOp, MinSIOp>([&](auto) { return call("minimum", in); })
      .Case<ExtUIOp, UIToFPOp, SIToFPOp>([&](auto) { return in[0]; })
      .Case([&](FPToSIOp) { return call("int", in); })
      .Case([&](math::ClampFOp) { return call("clamp", in); })
      .Case([&](math::AbsFOp) { return call("abs", in); })
      .Default([&](Operation *other) { return call(other->getName().stripDialect(), in); });
}

Phrase body(MapOp map, ArrayRef<Phrase> inputs) {
  DenseMap<Value, Phrase> phrases;
  for (auto [argument, input] : llvm::zip_equal(map.getBody()->getArguments(), inputs))
    phrases[argument] = input;
  for (Operation &op : map.getBody()->without_terminator()) {
    auto in =
        llvm::map_to_vector(op.getOperands(), [&](Value operand) { return phrases.at(operand); });
    phrases[op.getResult(0)] = scalar(&op, in);
  }
  return phrases.at(yieldedBy(map));
}

Words subscripts(ArrayAttr dims, ArrayRef<Phrase> indices) {
  Words words;
  for (auto [dim, index] : llvm::zip_equal(toDims(dims), indices))
    words.push_back(sourceName(dim) + ": " + index.text);
  return words;
}

Phrase indexed(const Phrase &source, const Words &subscripts, bool orZero) {
  std::string text = atLeast(Strength::Whole, source) + "[" + llvm::join(subscripts, ", ") + "]";
  return orZero ? Phrase{text + " else 0", Strength::Or} : Phrase{text};
}

Phrase renamed(RenameOp rename, const Phrase &source) {
  Words words;
  for (auto [from, to] : llvm::zip_equal(dimsOf(rename.getInput()), dimsOf(rename)))
    if (from != to)
      words.push_back(sourceName(from) + ": " + sourceName(to));
  return indexed(source, words, false);
}

Words summedBy(Operation *op) {
  Dims summed = subtract(alignedDims(op->getOperands()), dimsOf(op->getResult(0)));
  return llvm::map_to_vector(summed, [](DimAttr dim) { return sourceName(dim); });
}

} // namespace

bool hasNotation(Operation *op) {
  return isa<LoadOp, ConstantOp, IotaOp, SizeOp, MapOp, ReduceOp, ContractOp, GatherOp,
             ScatterAddOp, RenameOp>(op);
}

Phrase phraseOf(Operation *op, ArrayRef<Phrase> in) {
  return TypeSwitch<Operation *, Phrase>(op)
      .Case([](LoadOp load) { return Phrase{load.getGlobal().str()}; })
      .Case([](ConstantOp number) { return constant(number.getValue()); })
      .Case([](IotaOp iota) { return Phrase{sourceName(iota.getDim())}; })
      .Case([](SizeOp size) { return call("size", {}, {sourceName(size.getDim())}); })
      .Case([&](MapOp map) { return body(map, in); })
      .Case(
          [&](ReduceOp reduce) { return call(stringifyEnum(reduce.getKind()), in, summedBy(op)); })
      .Case([&](ContractOp) { return call("dot", in, summedBy(op)); })
      .Case([&](RenameOp rename) { return renamed(rename, in[0]); })
      .Case([&](GatherOp gather) {
        return indexed(in[0], subscripts(gather.getDims(), in.drop_front()), gather.getOrZero());
      })
      .Case([&](ScatterAddOp scatter) {
        return call("scatter", in[0], subscripts(scatter.getDims(), in.drop_front()));
      })
      .DefaultUnreachable("the op has a notation");
}

} // namespace weft::meanfield
