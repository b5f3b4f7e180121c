#include "lowering/Halide/Quantized.h"

#include "lowering/Halide/Bytes.h"
#include "lowering/Halide/Products.h"
#include "lowering/Schedule/Schedule.h"

#include <numeric>

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;

constexpr int kBlock = QuantizedRow::kBlock, kQuads = QuantizedRow::kQuads;
constexpr int kQuadsInRun = QuantizedRow::kRun / QuantizedRow::kBytesInWord;

DimAttr addDim(Tile &tile, TensorType type, llvm::StringRef name, const Expr &origin,
               const Expr &extent) {
  DimAttr dim = DimAttr::get(type.getContext(), name, DimAttr::kLearned);
  tile.spans[dim] = {origin, extent, extent, extent};
  return dim;
}

/// Sums each block of 64 in integers, and adds those up as reals, times the block's scale. Every
/// form does that in the same order, so a row's result does not depend on the others.
class IntegerProduct {
public:
  IntegerProduct(const Product &product, const LoopNest &nest, const Elements &elements)
      : nest(nest), tile(elements.getTile()), activations(elements.storageOf(product.tall->get())),
        weights(elements.storageOf(product.wide->get())),
        registers(RegisterTile::of(product.wide->getOwner()).value_or(RegisterTile())),
        row(weights.getType().getQuantizedRow()),
        blocks(0, static_cast<int>(row.blocks()), "block"),
        quads(0, kQuadsInRun, 0, kQuads / kQuadsInRun, "quad") {}

  Expr emit() const {
    Func finished("finished");
    Expr scale = Halide::reinterpret<float>(weightWord(static_cast<int>(row.scaleWord())));
    Expr isOneRow, sum = sumRows();
    if (registers.oneRowPanels > 0) {
      isOneRow = tile[nest.getBlock().rowDim].size == 1;
      sum = Halide::select(isOneRow, sumOneRow(), sum);
    }
    finished(nest.getVars()) = sum * scale;
    nest.computePerBlock(finished, nest.getBlock().lanes);
    inVectors(finished);
    if (isOneRow.defined())
      finished.specialize(isOneRow);
    return finished(nest.getVars());
  }

private:
  struct Sums {
    Func dots, total;
  };
  /// The four bytes of weights at a quad of a run of the block `block`.
  using Quad = std::function<Expr(const Expr &quad, const Expr &run)>;

  Expr weightWord(const Expr &word) const {
    return weights.readAt(
        weights.offset(nest.position, nest.blockOfLanes(), word * nest.getBlock().lanes + lane()));
  }

  Expr activationWord(const Expr &ofBlock, const Expr &word) const {
    int blockWords = activations.getType().getQuantizedRow().blockWords();
    return activations.readAt(activations.offset(nest.position) + ofBlock * blockWords + word);
  }

  Expr storedQuad(const Expr &quad, const Expr &run) const {
    Expr start = block * row.blockWords();
    if (row.type == StoredType::Int8)
      return weightWord(start + run * kQuadsInRun + quad);
    Expr pairs = weightWord(start + 1 + run * (kQuadsInRun / 2) + quad / 2);
    return expandNibbles((pairs >> (quad % 2 * 4)) & 0x0f0f0f0f, weightWord(start) >> (run * 16));
  }

  /// Several blocks of rows repay expanding nibbles once, into scratch memory.
  Quad expandedQuads() const {
    Var quad("quad"), run("run");
    Expr bytes = storedQuad(quad, run);
    std::vector<Var> vars = {lane(), quad, run, block};
    for (const Var &var : llvm::drop_begin(nest.getVars(), 2))
      if (ir::expr_uses_var(ir::simplify(bytes), var.name()))
        vars.push_back(var);
    Func expanded("expanded");
    expanded(vars) = ir::simplify(bytes);
    expanded.compute_root()
        .bound(lane(), 0, nest.getBlock().lanes)
        .bound(quad, 0, kQuadsInRun)
        .bound(run, 0, kQuads / kQuadsInRun)
        .unroll(quad)
        .unroll(run);
    inVectors(expanded);
    return [=](const Expr &atQuad, const Expr &atRun) -> Expr {
      std::vector<Expr> point(vars.begin(), vars.end());
      point[1] = atQuad;
      point[2] = atRun;
      return expanded(point);
    };
  }

  /// Over `vars`, after `fixed` has taken the place of the nest's others.
  Sums define(const char *name, const std::vector<Var> &vars, const Quad &weightsAt,
              const std::map<std::string, Expr> &fixed) const {
    auto at = [&](const Expr &value) { return ir::substitute(fixed, value); };
    std::vector<Var> ofBlock = vars;
    ofBlock.push_back(block);
    Sums sums{Func("dots"), Func(name)};
    sums.dots(ofBlock) = hasUnsignedWeights(tile.cpu) ? at(activationWord(block, kQuads + 1)) : 0;
    sums.dots(ofBlock) =
        addByteProducts(sums.dots(ofBlock), at(weightsAt(quads.x, quads.y)),
                        at(activationWord(block, quads.y * kQuadsInRun + quads.x)));
    std::vector<Expr> point(vars.begin(), vars.end());
    point.emplace_back(blocks);
    sums.total(vars) = 0.0F;
    sums.total(vars) += Halide::cast<float>(sums.dots(point)) *
                        Halide::reinterpret<float>(at(activationWord(blocks, kQuads)));
    return sums;
  }

  /// Halide takes apart and joins element by element what is not a power of two long.
  Halide::Stage inVectors(Halide::Stage stage) const {
    return stage.split(lane(), vector, element, std::gcd(tile.lanes, nest.getBlock().lanes))
        .vectorize(element)
        .unroll(vector);
  }

  /// Keeps integer sums in registers for each position of `unrolled`. A whole block is unrolled, or
  /// LLVM would give their registers to the reals, which it needs only once a block.
  void schedule(Sums &sums, const Var &unrolled) const {
    inVectors(sums.total);
    inVectors(sums.total.update()).reorder(element, vector, unrolled, blocks).unroll(unrolled);
    inVectors(sums.dots.compute_at(sums.total, blocks)).unroll(unrolled);
    inVectors(sums.dots.update())
        .reorder(element, vector, unrolled, quads.x, quads.y)
        .unroll(unrolled)
        .unroll(quads.x)
        .unroll(quads.y);
  }

  Expr sumRows() const {
    Quad weightsAt = std::bind_front(&IntegerProduct::storedQuad, this);
    bool isShared = nest.getBlock().rowDim && !ir::is_const_one(nest.turnsOf(nest.blockOfRows()));
    if (row.type == StoredType::Int4 && isShared)
      weightsAt = expandedQuads();
    Sums sums = define(kRegisterTileName, nest.getVars(), weightsAt, {});
    nest.computePerBlock(sums.total, nest.getBlock().lanes);
    schedule(sums, nest.row());
    return sums.total(nest.getVars());
  }

  Expr sumOneRow() const {
    OneRow oneRow(nest, static_cast<int>(registers.oneRowPanels));
    Sums sums = define("thin", oneRow.vars, std::bind_front(&IntegerProduct::storedQuad, this),
                       oneRow.fixed);
    Expr result = oneRow.finish(sums.total);
    schedule(sums, oneRow.panel);
    return result;
  }

  const LoopNest &nest;
  const Tile &tile;
  const Storage &activations, &weights;
  RegisterTile registers;
  QuantizedRow row;
  Var block{"block"}, vector{"vector"}, element{"element"};
  Halide::RDom blocks, quads;
};

} // namespace

void emitQuantize(mlir::Value source, const Storage &blocks, const Elements &elements) {
  TensorType type = blocks.getType();
  QuantizedRow row = type.getQuantizedRow();
  Dims along = type.getQuantizedDims();
  auto length = static_cast<int>(row.length);
  Tile tile = elements.getTile();
  // Only a row of one dimension is ever cut, and then between blocks.
  Span span = along.size() == 1 ? tile[along.front()] : Span{.origin = 0, .extent = length};
  DimAttr block = addDim(tile, type, "$block", span.origin / kBlock,
                         ir::simplify(divideUp(span.extent, kBlock)));
  DimAttr word = addDim(tile, type, "$word", 0, row.blockWords());
  LoopNest nest(tile, unite(subtract(type.getDims(), along), {block, word}),
                {.vectorDim = word, .lanes = row.blockWords()}, blocks.getBuffer());

  Expr start = nest.position.coordinates.at(block) * kBlock;
  Position position = nest.position.derive();
  // A vector stays within the last dimension.
  int lanes =
      along.size() == 1 ? kBlock : std::gcd(kBlock, static_cast<int>(along.back().getSize()));
  if (along.size() == 1) {
    position.coordinates[along.front()] = start + lane();
    position.mayOverrun = length % kBlock != 0;
  } else {
    Expr rest = Halide::min(start + lane() / lanes * lanes, length - lanes);
    for (DimAttr dim : llvm::reverse(along)) {
      position.coordinates[dim] = rest % static_cast<int>(dim.getSize());
      rest /= static_cast<int>(dim.getSize());
    }
    position.coordinates[along.back()] += lane() % lanes;
  }
  Expr real = elements.at(source, position);
  Func reals("reals");
  reals(nest.getVars()) =
      shared(length % kBlock == 0 ? real : choose(start + lane() < length, real, 0.0F));
  nest.computePerBlock(reals, kBlock);
  if (Var vector("vector"), element("element"); lanes < kBlock) {
    reals.split(lane(), vector, element, lanes).serial(vector);
    if (lanes >= tile.lanes)
      reals.unroll(vector);
    if (lanes == 1)
      reals.serial(element);
  }
  Expr first =
      blocks.offset(nest.position) + nest.position.coordinates.at(block) * row.blockWords();
  nest.store(blocks, first + lane(), {quantizedBlock(reals(nest.getVars()))},
             LoopNest::Mode::Assign);
}

void emitQuantizedPack(const Storage &rows, const Storage &packed, const Tile &whole) {
  TensorType type = packed.getType();
  QuantizedRow row = type.getQuantizedRow();
  DimAttr column = type.getDims().back();
  auto width = static_cast<int>(type.getPanelWidth());
  Tile tile = whole;
  DimAttr word = addDim(tile, type, "$word", 0, static_cast<int>(row.words()));
  LoopNest nest(tile, unite(type.getDims().drop_back(type.getPanelDepth() + 1), {word, column}),
                {.vectorDim = column, .lanes = width, .rowDim = word, .rowsFirst = true},
                packed.getBuffer());
  Position source = nest.position.derive();
  source.coordinates[column] = Halide::min(source.coordinates[column], tile[column].size - 1);
  Expr index = nest.position.coordinates.at(word);
  Expr bytes = rows.readAt(rows.offset(source) + index);
  if (hasUnsignedWeights(tile.cpu))
    bytes = bytes ^ flippedSigns(row, index);
  nest.store(packed, packed.offset(nest.position, nest.blockOfLanes(), index * width + lane()),
             {bytes}, LoopNest::Mode::Assign);
}

Expr emitIntegerProduct(const Product &product, const LoopNest &nest, const Elements &elements) {
  return IntegerProduct(product, nest, elements).emit();
}

} // namespace weft::halide
