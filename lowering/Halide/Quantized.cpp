#include "lowering/Halide/Quantized.h"

#include "lowering/Halide/Bytes.h"
#include "lowering/Halide/Products.h"
#include "lowering/Schedule/Schedule.h"

#include <numeric>

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;

constexpr int kBlock = QuantizedRow::kActivationBlock, kQuads = QuantizedRow::kActivationQuads;
constexpr int kWeightQuads = QuantizedRow::kQuads;
constexpr int kQuadsInRun = QuantizedRow::kRun / QuantizedRow::kBytesInWord;

DimAttr addDim(Tile &tile, TensorType type, llvm::StringRef name, const Expr &origin,
               const Expr &extent) {
  DimAttr dim = DimAttr::get(type.getContext(), name, DimAttr::kLearned);
  tile.spans[dim] = {origin, extent, extent, extent};
  return dim;
}

/// Sums each block of activations in integers, and adds those up as reals, times the block's scale.
/// Every form does that in the same order, so a row's result does not depend on the others.
class IntegerProduct {
public:
  IntegerProduct(const Product &product, const LoopNest &nest, const Elements &elements)
      : nest(nest), tile(elements.getTile()), activations(elements.storageOf(product.tall->get())),
        weights(elements.storageOf(product.wide->get())),
        registers(RegisterTile::of(product.wide->getOwner()).value_or(RegisterTile())),
        row(weights.getType().getQuantizedRow()), halves(multipliesWidened(tile.cpu) ? 2 : 1),
        quads(static_cast<int>(row.blocks()) * kWeightQuads),
        blocks(0, llvm::divideCeilSigned(quads, kQuads), "block") {}

  Expr emit() const {
    Func finished("finished");
    Expr scale = Halide::reinterpret<float>(weightWord(static_cast<int>(row.scaleWord())));
    Expr isOneRow, sum = sumRows();
    if (registers.oneRowPanels > 0) {
      isOneRow = tile.hasOneRow(nest.getBlock().rowDim);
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
  /// The word of weights that one instruction takes: a quad of the row, or if that is widened, a
  /// half of it.
  using Weights = std::function<Expr(const Expr &quad, const Expr &half)>;

  /// A way to take the sums.
  struct Form {
    const char *name;
    std::vector<Var> vars;
    /// What takes the place of the nest's other variables. It is empty unless there is one row.
    std::map<std::string, Expr> fixed;
    /// The registers hold sums for each position of this.
    Var unrolled;
    Weights weightsAt;
    int quadsAtOnce;
  };

  Expr weightWord(const Expr &word) const {
    return weights.readAt(
        weights.offset(nest.position, nest.blockOfLanes(), word * nest.getBlock().lanes + lane()));
  }

  Expr activationWord(const Expr &ofBlock, const Expr &word) const {
    int blockWords = activations.getType().getQuantizedRow().blockWords();
    return activations.readAt(activations.offset(nest.position) + ofBlock * blockWords + word);
  }

  Expr storedQuad(const Expr &quad) const {
    if (row.type == StoredType::Int8)
      return weightWord(quad);
    Expr start = quad / kWeightQuads * row.blockWords(), within = quad % kWeightQuads;
    return expandNibbles((weightWord(start + 1 + within / 2) >> (within % 2 * 4)) & 0x0f0f0f0f,
                         weightWord(start) >> (within / kQuadsInRun * 16));
  }

  Expr storedWeights(const Expr &quad, const Expr &half) const {
    return halves == 1 ? storedQuad(quad)
                       : widenBytes(storedQuad(quad), half == 1, /*isSigned=*/false);
  }

  /// `value`, over `own` and those of the nest's variables from `first` on that it depends on.
  std::pair<Func, std::vector<Expr>> tabulate(const char *name, const Expr &value,
                                              std::vector<Var> own, int first) const {
    Expr simplified = ir::simplify(value);
    for (const Var &var : llvm::drop_begin(nest.getVars(), first))
      if (ir::expr_uses_var(simplified, var.name()))
        own.push_back(var);
    Func table(name);
    table(own) = simplified;
    return {table, {own.begin(), own.end()}};
  }

  /// Several blocks of rows repay expanding the weights once, into scratch memory.
  Weights expandedWeights() const {
    Var half("half"), quad("quad"), within("within");
    auto [table, point] = tabulate("expanded", storedWeights(quad, half), {lane(), half, quad}, 2);
    table.compute_root()
        .bound(lane(), 0, nest.getBlock().lanes)
        .bound(half, 0, halves)
        .bound(quad, 0, quads)
        .split(quad, quad, within, kWeightQuads)
        .unroll(half)
        .unroll(within);
    inVectors(table);
    return [table = table, point = point, last = quads - 1](const Expr &atQuad,
                                                            const Expr &atHalf) mutable -> Expr {
      point[1] = atHalf;
      // Halide does not see that the last block may be short.
      point[2] = Halide::unsafe_promise_clamped(atQuad, 0, last);
      return table(point);
    };
  }

  /// In the block `block`.
  Expr activationsAt(const Expr &atQuad, const Expr &atHalf, const Form &form) const {
    if (halves == 1)
      return ir::substitute(form.fixed, activationWord(block, atQuad));
    Var quad("quad"), half("half");
    Expr bytes = ir::substitute(form.fixed, activationWord(block, quad));
    auto [table, point] = tabulate("widened", widenBytes(bytes, half == 1, /*isSigned=*/true),
                                   {quad, half, block}, 1);
    table.compute_root()
        .bound(quad, 0, kQuads)
        .bound(half, 0, halves)
        .bound(block, 0, blocks.x.extent())
        .vectorize(quad, kWeightQuads)
        .unroll(quad)
        .unroll(half);
    if (form.fixed.empty())
      nest.computePerRows(table);
    // Rows then lie at fixed distances, and need one address.
    if (ir::expr_uses_var(table.value(), nest.row().name()))
      table.bound(nest.row(), 0, nest.getBlock().rows)
          .reorder_storage(quad, half, nest.row(), block);
    point[0] = atQuad;
    point[1] = atHalf;
    return table(point);
  }

  /// Halide takes apart and joins element by element what is not a power of two long.
  Halide::Stage inVectors(Halide::Stage stage) const {
    return stage.split(lane(), vector, element, std::gcd(tile.lanes, nest.getBlock().lanes))
        .vectorize(element)
        .unroll(vector);
  }

  /// Returns the function with the totals. `place` says where that is computed.
  Func sum(const Form &form, llvm::function_ref<void(const Func &)> place) const {
    auto at = [&](const Expr &value) { return ir::substitute(form.fixed, value); };
    std::vector<Var> ofBlock = form.vars;
    ofBlock.push_back(block);
    Halide::RDom terms(0, halves, 0, form.quadsAtOnce, 0,
                       std::min(kQuads, quads) / form.quadsAtOnce, "term");
    if (quads % kQuads != 0)
      terms.where(terms.z < (quads - block * kQuads) / form.quadsAtOnce);
    Expr quad = terms.z * form.quadsAtOnce + terms.y;
    Func dots("dots"), total(form.name);
    dots(ofBlock) = hasUnsignedWeights(tile.cpu) ? at(activationWord(block, kQuads + 1)) : 0;
    dots(ofBlock) =
        addByteProducts(dots(ofBlock), at(form.weightsAt(block * kQuads + quad, terms.x)),
                        activationsAt(quad, terms.x, form));
    std::vector<Expr> point(form.vars.begin(), form.vars.end());
    point.emplace_back(blocks);
    total(form.vars) = 0.0F;
    total(form.vars) += Halide::cast<float>(dots(point)) *
                        Halide::reinterpret<float>(at(activationWord(blocks, kQuads)));

    place(total);
    inVectors(total);
    inVectors(total.update()).reorder(element, vector, form.unrolled, blocks).unroll(form.unrolled);
    inVectors(dots.compute_at(total, blocks)).unroll(form.unrolled);
    inVectors(dots.update())
        .reorder(element, vector, form.unrolled, terms.x, terms.y, terms.z)
        .unroll(form.unrolled)
        .unroll(terms.x)
        .unroll(terms.y);
    return total;
  }

  Expr sumRows() const {
    Form form{kRegisterTileName,
              nest.getVars(),
              {},
              nest.row(),
              std::bind_front(&IntegerProduct::storedWeights, this),
              std::gcd(static_cast<int>(registers.unroll), kWeightQuads)};
    bool isShared = nest.getBlock().rowDim && !ir::is_const_one(nest.turnsOf(nest.blockOfRows()));
    if (isShared && (row.type == StoredType::Int4 || halves > 1))
      form.weightsAt = expandedWeights();
    else if (row.type == StoredType::Int4)
      form.quadsAtOnce = kWeightQuads;
    return sum(form, [&](const Func &total) {
      nest.computePerBlock(total, nest.getBlock().lanes);
    })(nest.getVars());
  }

  Expr sumOneRow() const {
    OneRow oneRow(nest, static_cast<int>(registers.oneRowPanels));
    Expr result;
    sum({"thin", oneRow.vars, oneRow.fixed, oneRow.panel,
         std::bind_front(&IntegerProduct::storedWeights, this),
         row.type == StoredType::Int4 ? kWeightQuads : kQuadsInRun},
        [&](const Func &total) { result = oneRow.finish(total); });
    return result;
  }

  const LoopNest &nest;
  const Tile &tile;
  const Storage &activations, &weights;
  RegisterTile registers;
  QuantizedRow row;
  int halves, quads;
  Var block{"block"}, vector{"vector"}, element{"element"};
  Halide::RDom blocks;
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
  LoopNest nest(tile, unite(subtract(type.getDims(), along), block), {}, blocks.getBuffer());

  // A vector stays within the last dimension, and one past the row's end repeats the last.
  int lanes = std::gcd(2 * tile.lanes,
                       along.size() == 1 ? kBlock : static_cast<int>(along.back().getSize()));
  Var vector("vector");
  Expr start = nest.position.coordinates.at(block) * kBlock + vector * lanes;
  Expr rest = length % kBlock == 0 ? start : Halide::min(start, (length - 1) / lanes * lanes);
  Position position = nest.position.derive();
  for (DimAttr dim : llvm::reverse(along)) {
    auto size = static_cast<int>(dim.getSize());
    position.coordinates[dim] = dim == along.front() ? rest : rest % size;
    rest /= size;
  }
  position.coordinates[along.back()] += lane();
  position.mayOverrun = length % lanes != 0;
  Expr real = elements.at(source, position);

  std::vector<Var> vars = nest.getVars();
  vars.insert(vars.begin() + 1, vector);
  Func reals("reals");
  reals(vars) = shared(length % kBlock == 0 ? real : choose(start + lane() < length, real, 0.0F));
  nest.computePerBlock(reals, lanes);
  reals.bound(vector, 0, kBlock / lanes);
  std::vector<Expr> first(vars.begin(), vars.end());
  first[0] = first[1] = 0;
  nest.storeAlone(
      blocks, blocks.offset(nest.position) + nest.position.coordinates.at(block) * row.blockWords(),
      quantizedBlock(reals(first)));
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
