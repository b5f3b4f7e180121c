#include "lowering/Halide/Bytes.h"

#include "lowering/Halide/Real.h"

#include <bit>

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;
using Halide::Int;
using Halide::reinterpret;
using Halide::UInt;
using ir::VectorReduce;

constexpr const char *kProductsName = "weft_byte_products", *kNibblesName = "weft_nibbles",
                     *kWidenName = "weft_widen_bytes", *kBlockName = "weft_quantized_block";
constexpr int kQuad = QuantizedRow::kBytesInWord;

Expr call(const char *name, const std::vector<Expr> &arguments, int lanes = 1) {
  return ir::Call::make(Int(32, lanes), name, arguments, ir::Call::PureExtern);
}

Expr splat(const Expr &value, int lanes) {
  return value.type().lanes() == lanes ? value : ir::Broadcast::make(value, lanes);
}

/// The same bits in lanes of another type.
Expr viewAs(Halide::Type element, const Expr &words) {
  return reinterpret(
      element.with_lanes(words.type().lanes() * words.type().bits() / element.bits()), words);
}

/// Lowered code shares nothing that has no name.
class Lets {
public:
  Expr operator()(const Expr &value) {
    return ir::Variable::make(value.type(), lets.emplace_back(ir::unique_name('t'), value).first);
  }
  Expr around(Expr body) const {
    for (const auto &[name, value] : llvm::reverse(lets))
      body = ir::Let::make(name, value, body);
    return body;
  }

  ir::Stmt around(ir::Stmt body) const {
    for (const auto &[name, value] : llvm::reverse(lets))
      body = ir::LetStmt::make(name, value, body);
    return body;
  }

private:
  std::vector<std::pair<std::string, Expr>> lets;
};

/// In each word, the bytes of that word which `picks` number.
Expr pickBytes(const Expr &words, std::array<int, kQuad> picks) {
  std::vector<int> indices;
  for (int word = 0; word < words.type().lanes(); ++word)
    for (int pick : picks)
      indices.push_back(word * kQuad + pick);
  return ir::Shuffle::make({viewAs(UInt(8), words)}, indices);
}

Expr lowerNibbles(const Expr &nibbles, const Expr &levels) {
  Lets let;
  Expr both = let(levels);
  // A step is at most 17, so no byte's product reaches the next.
  Expr steps = viewAs(UInt(16), pickBytes(both, {0, 0, 0, 0}));
  steps = steps & ir::make_const(steps.type(), UINT8_MAX);
  Expr bytes = viewAs(UInt(8), viewAs(UInt(16), nibbles) * steps) + pickBytes(both, {1, 1, 1, 1});
  return let.around(viewAs(Int(32), bytes));
}

Expr lowerWidening(const Expr &words, bool isSigned, bool isOdd) {
  Expr pairs = viewAs(isSigned ? Int(16) : UInt(16), words);
  Expr byte = ir::make_const(UInt(16, pairs.type().lanes()), CHAR_BIT);
  return viewAs(Int(32), (isOdd ? pairs : pairs << byte) >> byte);
}

/// Combines vectors of `lanes` first, so that only one is combined across.
Expr combineAll(VectorReduce::Operator kind, llvm::ArrayRef<Expr> terms, int lanes) {
  Expr total;
  for (const Expr &vector : terms)
    for (int first = 0; first < vector.type().lanes(); first += lanes) {
      Expr part = ir::Shuffle::make_slice(vector, first, 1, lanes);
      if (total.defined())
        part = kind == VectorReduce::Max ? Halide::max(total, part) : total + part;
      total = part;
    }
  return VectorReduce::make(kind, total, 1);
}

/// Four vectors of reals make one of bytes.
ir::Stmt lowerBlock(const ir::Store *store, const ir::Load *first, int lanes) {
  constexpr float kLargest = QuantizedRow::kLargestByte;
  // After this is added, the lowest bits are the nearest integer.
  constexpr float kRounder = 0x1.8p23F;
  constexpr int kBlock = QuantizedRow::kActivationBlock;
  int step = kQuad * lanes;
  Lets let;
  std::vector<Expr> reals, magnitudes, bits;
  for (int start = 0; start < kBlock; start += step) {
    reals.push_back(let(ir::Load::make(first->type.with_lanes(step), first->name,
                                       ir::Ramp::make(first->index + start, 1, step), {}, {},
                                       ir::const_true(step), {})));
    // As integers, magnitudes keep their order, and a NaN is above them all.
    magnitudes.push_back(
        let(viewAs(Int(32), reals.back()) & ir::make_const(Int(32, step), INT32_MAX)));
  }
  Real peak =
      let(reinterpret<float>(Halide::max(combineAll(VectorReduce::Max, magnitudes, lanes),
                                         std::bit_cast<int32_t>(QuantizedRow::kLeastPeak))));
  Expr inverse = splat(let((kLargest / peak).expr), step);
  std::vector<ir::Stmt> stores;
  auto append = [&](int word, const Expr &value) {
    int count = value.type().lanes();
    Expr index = store->index + word;
    stores.push_back(ir::Store::make(store->name, value,
                                     count == 1 ? index : ir::Ramp::make(index, 1, count),
                                     store->param, ir::const_true(count), {}));
  };
  for (const Expr &vector : reals) {
    bits.push_back(let(viewAs(UInt(32), (Real(vector) * inverse + splat(kRounder, step)).expr)));
    append(static_cast<int>(stores.size()) * lanes,
           viewAs(Int(32), Halide::cast(UInt(8, step), bits.back())));
  }
  Expr sum = combineAll(VectorReduce::Add, bits, lanes) -
             Expr(std::bit_cast<uint32_t>(kRounder) * uint32_t{kBlock});
  // An infinite peak gives NaN.
  Real scale = peak * (1 / kLargest) + peak * 0.0F;
  append(QuantizedRow::kActivationQuads, reinterpret<int32_t>(scale.expr));
  append(QuantizedRow::kActivationQuads + 1, reinterpret<int32_t>(Expr(0U) - (sum << 7)));
  return let.around(ir::Block::make(stores));
}

class ByteLowering : public ir::IRMutator {
public:
  ByteLowering(runtime::CpuFeatures cpu, int lanes) : cpu(cpu), lanes(lanes) {}

private:
  using IRMutator::visit;

  ir::Stmt visit(const ir::Store *op) override {
    if (const auto *block = op->value.as<ir::Call>(); block && block->name == kBlockName)
      return lowerBlock(op, block->args.front().as<ir::Load>(), lanes);
    return IRMutator::visit(op);
  }

  Expr visit(const ir::Call *op) override {
    if (op->name == kWidenName)
      return lowerWidening(mutate(op->args[0]), !ir::is_const_zero(op->args[1]),
                           !ir::is_const_zero(op->args[2]));
    if (op->name != kProductsName && op->name != kNibblesName)
      return IRMutator::visit(op);
    Lets let;
    std::vector<Expr> whole, parts;
    for (const Expr &argument : op->args)
      whole.push_back(let(splat(mutate(argument), op->type.lanes())));
    // Halide would pick an instruction by the length of the whole.
    for (int first = 0; first < op->type.lanes(); first += lanes) {
      auto x = llvm::map_to_vector(whole, [&](const Expr &argument) {
        return ir::Shuffle::make_slice(argument, first, 1,
                                       std::min(lanes, op->type.lanes() - first));
      });
      parts.push_back(op->name == kNibblesName ? lowerNibbles(x[0], x[1])
                                               : lowerProducts(x[0], x[1], x[2]));
    }
    return let.around(ir::Shuffle::make_concat(parts));
  }

  Expr lowerProducts(const Expr &sum, const Expr &weights, const Expr &activations) const {
    int words = sum.type().lanes();
    // Halide's own library has this function for each width of vector.
    if (cpu.byteDot && !cpu.arm)
      return call("dpbusd", {sum, viewAs(UInt(8), weights), viewAs(Int(8), activations)}, words);
    Halide::Type factor = Int(multipliesWidened(cpu) ? 16 : 8);
    Expr products = Halide::widening_mul(viewAs(factor, weights), viewAs(factor, activations));
    return sum + VectorReduce::make(VectorReduce::Add,
                                    Halide::cast(Int(32, products.type().lanes()), products),
                                    words);
  }

  runtime::CpuFeatures cpu;
  int lanes;
};

} // namespace

Expr flippedSigns(QuantizedRow row, const Expr &word) {
  Expr signs = row.type == StoredType::Int8
                   ? Expr(0x80808080U)
                   : Halide::select(word % row.blockWords() == 0, Expr(0x80008000U), Expr(0U));
  return reinterpret<int32_t>(
      Halide::select(word < static_cast<int>(row.scaleWord()), signs, Expr(0U)));
}

Expr addByteProducts(const Expr &sum, const Expr &weights, const Expr &activations) {
  return call(kProductsName, {sum, weights, activations});
}

Expr widenBytes(const Expr &word, const Expr &isOdd, bool isSigned) {
  auto widened = [&](int half) { return call(kWidenName, {word, int{isSigned}, half}); };
  return Halide::select(isOdd, widened(1), widened(0));
}

Expr expandNibbles(const Expr &nibbles, const Expr &levels) {
  return call(kNibblesName, {nibbles, levels});
}

Expr quantizedBlock(const Expr &first) { return call(kBlockName, {first}); }

void lowerBytes(Halide::Pipeline &pipeline, const Tile &tile) {
  pipeline.add_custom_lowering_pass(
      new ByteLowering(tile.cpu, tile.cpu.avx512 ? 16 : (tile.cpu.avx2 ? 8 : 4)));
}

} // namespace weft::halide
