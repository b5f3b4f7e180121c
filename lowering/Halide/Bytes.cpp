#include "lowering/Halide/Bytes.h"

#include "lowering/Halide/Real.h"

#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/Module.h"

#include <bit>

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;
using Halide::Int;
using Halide::reinterpret;
using Halide::UInt;
using ir::VectorReduce;

constexpr const char *kProductsName = "weft_byte_products", *kNibblesName = "weft_nibbles",
                     *kBlockName = "weft_quantized_block";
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

/// Combines vectors of `lanes` first, so that only one is combined across.
Expr combineAll(VectorReduce::Operator kind, const Expr &terms, int lanes) {
  Expr total;
  for (int first = 0; first < terms.type().lanes(); first += lanes) {
    Expr part = ir::Shuffle::make_slice(terms, first, 1, lanes);
    if (total.defined())
      part = kind == VectorReduce::Max ? Halide::max(total, part) : total + part;
    total = part;
  }
  return VectorReduce::make(kind, total, 1);
}

Expr lowerBlock(const ir::Load *first, int lanes) {
  constexpr int kBlock = QuantizedRow::kBlock;
  constexpr float kLargest = QuantizedRow::kLargestByte;
  // After this is added, the lowest bits are the nearest integer.
  constexpr float kRounder = 0x1.8p23F;
  Lets let;
  const auto *vector = first->index.as<ir::Ramp>();
  Expr reals = let(ir::Load::make(first->type.with_lanes(kBlock), first->name,
                                  ir::Ramp::make(vector ? vector->base : first->index, 1, kBlock),
                                  {}, {}, ir::const_true(kBlock), {}));
  // As integers, magnitudes keep their order, and a NaN is above them all.
  Expr magnitudes = let(viewAs(Int(32), reals) & ir::make_const(Int(32, kBlock), INT32_MAX));
  Real peak =
      let(reinterpret<float>(Halide::max(combineAll(VectorReduce::Max, magnitudes, lanes),
                                         std::bit_cast<int32_t>(QuantizedRow::kLeastPeak))));
  Real scaled = Real(reals) * splat((kLargest / peak).expr, kBlock);
  Expr bits = let(viewAs(UInt(32), (scaled + splat(kRounder, kBlock)).expr));
  Expr sum = combineAll(VectorReduce::Add, bits, lanes) -
             Expr(std::bit_cast<uint32_t>(kRounder) * uint32_t{kBlock});
  // An infinite peak gives NaN.
  Real scale = peak * (1 / kLargest) + (peak - peak);
  return let.around(ir::Shuffle::make_concat(
      {viewAs(Int(32), Halide::cast(UInt(8, kBlock), bits)),
       ir::Shuffle::make_concat(
           {reinterpret<int32_t>(scale.expr), reinterpret<int32_t>(Expr(0U) - (sum << 7))})}));
}

class ByteLowering : public ir::IRMutator {
public:
  ByteLowering(runtime::CpuFeatures cpu, int lanes) : cpu(cpu), lanes(lanes) {}

private:
  using IRMutator::visit;

  Expr visit(const ir::Call *op) override {
    if (op->name == kBlockName)
      return lowerBlock(op->args.front().as<ir::Load>(), lanes);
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

  Expr lowerProducts(const Expr &sum, const Expr &weightWords, const Expr &activationWords) const {
    int words = sum.type().lanes();
    Lets let;
    Expr weights = let(viewAs(Int(8), weightWords));
    Expr activations = let(viewAs(Int(8), activationWords));
    auto addUp = [&](const Expr &products) {
      return let.around(sum + VectorReduce::make(VectorReduce::Add, products, words));
    };
    if (cpu.arm)
      return addUp(
          Halide::cast(Int(32, kQuad * words), Halide::widening_mul(weights, activations)));
    // Halide's own library has this function for each width of vector.
    if (cpu.byteDot)
      return let.around(call("dpbusd", {sum, viewAs(UInt(8), weights), activations}, words));
    // With the weights' signs moved over, two products stay within 16 bits.
    Expr zeros = ir::make_zero(weights.type());
    Expr signedLike = cpu.avx512 ? Halide::select(weights < zeros, zeros - activations, activations)
                                 : Halide::saturating_sub(activations, weights);
    Expr pairs =
        VectorReduce::make(VectorReduce::SaturatingAdd,
                           Halide::widening_mul(Halide::abs(weights), signedLike), 2 * words);
    return addUp(Halide::widening_mul(pairs, ir::make_one(pairs.type())));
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

Expr expandNibbles(const Expr &nibbles, const Expr &levels) {
  return call(kNibblesName, {nibbles, levels});
}

Expr quantizedBlock(const Expr &first) { return call(kBlockName, {first}); }

void lowerBytes(Halide::Pipeline &pipeline, const Tile &tile) {
  pipeline.add_custom_lowering_pass(
      new ByteLowering(tile.cpu, tile.cpu.avx512 ? 16 : (tile.cpu.avx2 ? 8 : 4)));
}

/// A saturating difference of bytes, which no model can ask for, stands for `psignb`.
void finishBytes(llvm::Module &module) {
  for (auto [standIn, sign] :
       {std::pair("llvm.ssub.sat.v16i8", llvm::Intrinsic::x86_ssse3_psign_b_128),
        std::pair("llvm.ssub.sat.v32i8", llvm::Intrinsic::x86_avx2_psign_b)})
    if (llvm::Function *function = module.getFunction(standIn))
      function->replaceAllUsesWith(llvm::Intrinsic::getOrInsertDeclaration(&module, sign));
}

} // namespace weft::halide
