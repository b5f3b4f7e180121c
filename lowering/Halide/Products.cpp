#include "lowering/Halide/Products.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Halide/Pairs.h"
#include "lowering/Halide/Quantized.h"
#include "lowering/Halide/Reductions.h"
#include "lowering/Schedule/Schedule.h"

#include <numeric>

namespace weft::halide {

namespace {

/// A transposed square is unrolled whole. A larger block is no faster, and takes long to compile.
constexpr int kMostTransposedSide = 8;

/// The dimension along which a matmul with these summed ones takes pairs, if it does.
DimAttr pairedDim(const Tile &tile, llvm::ArrayRef<DimAttr> summed) {
  return tile.multiplier == Multiplier::F32 || summed.empty() ? nullptr : summed.back();
}

/// Copies an operand of a matmul into the form that its inner loop reads.
class Packer {
public:
  Packer(mlir::Value source, DimAttr paired, const Elements &elements)
      : source(source), paired(paired), elements(elements),
        tile(paired ? inPairs(elements.getTile(), paired) : elements.getTile()) {}

  /// The tile's part of the source in scratch memory, in panels along `dim`.
  Storage inLocalPanels(llvm::ArrayRef<DimAttr> summed, DimAttr dim, int width) const {
    Dims inner = unite(summed, dim);
    Dims dims = unite(subtract(dimsOf(source), inner), inner);
    Storage packed = Storage::local(
        TensorType::get(element(), dims).withPanels(width, std::ssize(summed)), tile, width);
    writePanels(packed);
    packed.allocate();
    return packed;
  }

  /// The same in its own layout.
  Storage inLocalRows() const {
    LoopNest::Block block = LoopNest::plainBlock(tile, dimsOf(source));
    Storage rows = Storage::local(TensorType::get(element(), dimsOf(source)), tile, block.lanes);
    LoopNest nest(tile, dimsOf(source), block, rows.getBuffer());
    nest.store(rows, rows.offset(nest.position), {at(nest)}, LoopNest::Mode::Assign);
    rows.allocate();
    return rows;
  }

  void writePanels(const Storage &packed) const {
    if (writeTransposed(packed))
      return;
    llvm::ArrayRef<DimAttr> dims = packed.getType().getDims();
    auto width = static_cast<int>(packed.getType().getPanelWidth());
    LoopNest nest(tile, dims, {.vectorDim = dims.back(), .lanes = width}, packed.getBuffer());
    nest.store(packed, packed.offset(nest.position, nest.blockOfLanes(), lane()), {at(nest)},
               LoopNest::Mode::Assign);
  }

private:
  mlir::Type element() const {
    return paired ? mlir::IntegerType::get(source.getContext(), 32)
                  : typeOf(source).getElementType();
  }

  Expr at(LoopNest &nest) const {
    return paired ? pairAt(source, paired, nest, elements) : elements.at(source, nest.position);
  }

  /// When the source's rows become a panel's columns, loads a vector of each and stores them
  /// interleaved, which `transposeInRegisters` does. Returns false if the shapes do not allow that.
  bool writeTransposed(const Storage &packed) const {
    llvm::ArrayRef<DimAttr> dims = packed.getType().getDims();
    DimAttr along = dimsOf(source).back();
    auto width = static_cast<int>(packed.getType().getPanelWidth());
    int side = std::min(tile.lanes, kMostTransposedSide), squares = width / side;
    if (packed.getType().getPanelDepth() == 0 || along != dims.drop_back().back() ||
        !tile[along].isMultipleOf(side) || width % side != 0)
      return false;
    LoopNest nest(
        tile, dims,
        {.vectorDim = along, .lanes = side, .rowDim = dims.back(), .rows = side, .unrolled = true},
        packed.getBuffer());
    Expr panel = nest.blockOfRows() / squares;
    Expr column = nest.blockOfRows() % squares * side + nest.row();
    nest.store(packed, packed.offset(nest.position, panel, column), {at(nest)},
               LoopNest::Mode::Assign);
    return true;
  }

  mlir::Value source;
  DimAttr paired;
  const Elements &elements;
  Tile tile;
};

/// The element of the LHS, `tall`, or its pair, that a step of the inner loop multiplies a row by.
Expr rowFactor(mlir::Value tall, llvm::ArrayRef<DimAttr> summed, const LoopNest &nest, Terms &terms,
               const Elements &elements) {
  const LoopNest::Block &block = nest.getBlock();
  DimAttr paired = pairedDim(elements.getTile(), summed);
  Packer packer(tall, paired, elements);
  if (paired)
    return packer.inLocalRows().read(terms.position);
  bool isInMemory = !tall.getDefiningOp() || !elements.isStored(tall);
  if (isInMemory && block.rows > 1 && !llvm::is_contained(summed, dimsOf(tall).back())) {
    // Each K element would be in a cache line of its own, and all those lines in a few of the sets.
    Storage rows = packer.inLocalPanels(summed, block.rowDim, block.rows);
    return rows.readAt(rows.offset(terms.position, nest.blockOfRows(), nest.row()));
  }
  if (!elements.isStored(tall) || dimsOf(tall).back() != block.rowDim)
    return elements.at(tall, terms.position);
  // These rows are neighbours, so like lanes they may run into the slack, and need one address.
  Position position = terms.position.derive();
  position.coordinates[block.rowDim] = nest.overrunningRow;
  return elements.at(tall, position);
}

/// Adds the K elements at one step of the inner loop to a sum.
using Accumulate = std::function<Expr(const Expr &)>;

/// Each sum keeps the order that it has among several rows.
Expr sumOneRow(const LoopNest &nest, const Terms &terms, const Accumulate &accumulate, int panels,
               int streams, int vectorLanes) {
  OneRow oneRow(nest, panels);
  Func sum("thin");
  sum(oneRow.vars) = 0.0F;
  Var hole("hole");
  Expr step = Halide::Internal::substitute(
      oneRow.fixed, accumulate(Halide::Internal::Variable::make(Halide::Float(32), hole.name())));
  sum(oneRow.vars) = Halide::Internal::substitute(hole.name(), Expr(sum(oneRow.vars)), step);
  Expr result = oneRow.finish(sum);

  // Successive loads go to different places, which is a few percent faster than a run at each.
  Var vector("vector"), element("element");
  Halide::Stage update = sum.update();
  update.split(lane(), vector, element, std::gcd(vectorLanes, nest.getBlock().lanes))
      .reorder(terms.loopsAround({element, oneRow.panel}, vector))
      .vectorize(element)
      .unroll(oneRow.panel)
      .unroll(vector);
  terms.unroll(update, streams);
  return result;
}

/// A tile that has every logit of a row reads more weights than any cache would keep.
bool fitsScratch(const Tile &tile, TensorType weights) {
  constexpr double kMostElements = 1 << 20;
  double elements = 1;
  for (DimAttr dim : weights.getDims())
    elements *=
        static_cast<double>(Halide::Internal::as_const_int(tile[dim].capacity).value_or(INT32_MAX));
  return elements <= kMostElements;
}

/// Several blocks of rows repay widening the tile's weights once, into scratch memory.
Expr widenedColumn(const Storage &panels, llvm::ArrayRef<DimAttr> summed, const LoopNest &nest,
                   const Terms &terms) {
  Position position = nest.position.derive();
  std::vector<Var> vars = {lane()};
  std::vector<Expr> point = {lane()};
  for (DimAttr dim : llvm::reverse(summed)) {
    position.coordinates[dim] = vars.emplace_back();
    point.push_back(terms.position.coordinates.at(dim));
  }
  Expr column = panels.readAt(panels.offset(position, nest.blockOfLanes(), lane()));
  for (const Var &var : llvm::drop_begin(nest.getVars(), 2))
    if (Halide::Internal::expr_uses_var(column, var.name()))
      point.emplace_back(vars.emplace_back(var));
  Func widened("widened");
  widened(vars) = column;
  widened.compute_root().bound(lane(), 0, nest.getBlock().lanes).vectorize(lane());
  return widened(point);
}

/// One row reads the RHS once, and so would not repay packing it.
Expr sumUnpacked(ContractOp product, mlir::Value wide, const LoopNest &nest,
                 const Elements &elements) {
  const Tile &tile = elements.getTile();
  int vectors = kWidestVector / tile.lanes;
  Storage sums =
      emitReduction(product, elements, LoopNest::plainBlock(tile, dimsOf(wide), vectors));
  sums.allocate();
  return sums.read(nest.position);
}

/// A sum over one long dimension, in which all rows pass over a K block before the next.
/// So the RHS is read once, however long it is.
class Stretches {
public:
  /// Narrows `span` to one K block. If it lists blocks, those are the K blocks.
  Stretches(Span &span, int wanted)
      : terms(span.steps()), length(span.unit > 0 ? span.unit : wanted) {
    span.origin = span.at(stretch * length);
    span.extent = length;
    span.unit = 0;
  }

  Expr sum(const LoopNest &nest, Terms &ofStretch, const Accumulate &accumulate, int unroll) const {
    const LoopNest::Block &block = nest.getBlock();
    std::vector<Var> vars = nest.getVars();
    vars.push_back(stretch);
    ofStretch.stopAt(terms - stretch * length);
    Func part(kRegisterTileName);
    part(vars) = 0.0F;
    part(vars) = accumulate(part(vars));

    Halide::RDom all(0, divideUp(terms, length));
    std::vector<Expr> point(vars.begin(), vars.end());
    point.back() = all;
    Func total("total");
    total(nest.getVars()) = 0.0F;
    total(nest.getVars()) += part(point);

    total.compute_root().bound(lane(), 0, block.lanes).bound(nest.row(), 0, block.rows);
    total.vectorize(lane());
    total.update()
        .reorder(lane(), nest.row(), nest.blockOfRows(), all, nest.blockOfLanes())
        .vectorize(lane())
        .unroll(nest.row());
    part.compute_at(total, nest.blockOfRows()).vectorize(lane()).unroll(nest.row());
    part.update()
        .reorder(ofStretch.loopsAround({lane(), nest.row()}))
        .vectorize(lane())
        .unroll(nest.row());
    ofStretch.unrollAnyLength(part.update(), unroll);
    return total(nest.getVars());
  }

private:
  Var stretch{"stretch"};
  Expr terms;
  int length;
};

} // namespace

OneRow::OneRow(const LoopNest &nest, int mostPanels)
    : vars{lane(), nest.blockOfLanes()}, nest(nest), panels(mostPanels) {
  llvm::append_range(vars, llvm::drop_begin(nest.getVars(), 4));
  // If the last dimension is a single panel, as a head's may be, the others lie along the next.
  bool isSingle = Halide::Internal::is_const_one(nest.turnsOf(vars[1]));
  panel = vars[isSingle && vars.size() > 2 ? 2 : 1];
  Expr lastPanel = nest.turnsOf(panel) - 1;
  // Sums that are known to repeat the last would share its multiplication, and round it apart.
  Expr last = Halide::Internal::find_constant_bound(lastPanel, Halide::Internal::Direction::Upper);
  if (std::optional<int64_t> known = Halide::Internal::as_const_int(last))
    panels = static_cast<int>(std::clamp<int64_t>(*known + 1, 1, panels));
  fixed = {{nest.row().name(), 0},
           {nest.blockOfRows().name(), 0},
           {panel.name(), Halide::min(panel, lastPanel)}};
}

Expr OneRow::finish(Func sums) const {
  Func row("row");
  Var group("group"), member("member");
  row(vars) = sums(vars);
  row.compute_root()
      .bound(lane(), 0, nest.getBlock().lanes)
      .split(panel, group, member, panels, Halide::TailStrategy::RoundUp)
      .vectorize(lane())
      .unroll(member);
  if (!panel.same_as(nest.blockOfLanes()))
    row.bound(nest.blockOfLanes(), 0, 1);
  sums.compute_at(row, group).vectorize(lane()).unroll(panel);
  return row(vars);
}

/// The dimension that a short, fixed row runs on into, as one line of an image does into the next.
static DimAttr outerRowDim(ContractOp op, const RegisterTile &registers, const Tile &tile) {
  std::optional<Product> product = Product::match(op);
  if (!product || !registers.row || isInAttention(op) || product->isInteger() || tile.sorted)
    return nullptr;
  ArrayRef<DimAttr> tall = dimsOf(product->tall->get());
  const Span &line = tile[registers.row];
  if (!Halide::Internal::is_positive_const(line.extent) || registers.oneRowPanels > 0 ||
      line.isMultipleOf(static_cast<int>(registers.rows)) ||
      !llvm::is_contained(product->summed, tall.back()))
    return nullptr;
  return tile.vectorDim(subtract(tall, unite(dimsOf(product->wide->get()), registers.row)));
}

LoopNest::Block productBlock(ContractOp product, const Tile &tile) {
  RegisterTile registers = RegisterTile::of(product).value_or(RegisterTile());
  return {.vectorDim = dimsOf(product).back(),
          .lanes = static_cast<int>(registers.columns),
          .rowDim = registers.row,
          .rows = static_cast<int>(registers.rows),
          .rowsFirst = registers.byPanels,
          .outerRowDim = outerRowDim(product, registers, tile)};
}

static DimAttr pairedDim(const Tile &tile, TensorType type) {
  return type.isPacked() && !type.isQuantized()
             ? pairedDim(tile, type.getDims().drop_back().take_back(type.getPanelDepth()))
             : nullptr;
}

Halide::Type bufferType(const Tile &tile, TensorType type) {
  return pairedDim(tile, type) ? Halide::Int(32) : storedType(type);
}

Storage wholeStorage(const Func &buffer, TensorType type, const Tile &tile) {
  DimAttr paired = pairedDim(tile, type);
  return Storage::whole(buffer, type, paired ? inPairs(tile, paired) : tile);
}

void emitPack(mlir::Value source, const Storage &packed, const Elements &elements) {
  if (packed.getType().isQuantized())
    emitQuantizedPack(elements.storageOf(source), packed, elements.getTile());
  else
    Packer(source, pairedDim(elements.getTile(), packed.getType()), elements).writePanels(packed);
}

Expr emitProduct(ContractOp product, const LoopNest &nest, const Elements &elements) {
  if (std::optional<Product> matmul = Product::match(product); matmul && matmul->isInteger())
    return emitIntegerProduct(*matmul, nest, elements);
  const Tile &tile = elements.getTile();
  const LoopNest::Block &block = nest.getBlock();
  mlir::Value tall = product.getFactors()[0];
  mlir::Value wide = product.getFactors()[1];
  if (typeOf(tall).has(block.vectorDim))
    std::swap(tall, wide);
  Dims summed = intersect(dimsOf(tall), reducedDims(product));
  DimAttr paired = pairedDim(tile, summed);
  RegisterTile registers = RegisterTile::of(product).value_or(RegisterTile());
  Tile counted = paired ? inPairs(tile, paired) : tile;
  std::optional<Stretches> stretches;
  if (registers.stretch > 0 ||
      (summed.size() == 1 && block.rows > 1 && tile[summed.front()].unit > 0))
    stretches.emplace(counted.spans[summed.front()],
                      static_cast<int>(paired ? registers.stretch / 2 : registers.stretch));
  Terms terms =
      Terms::inStreams(counted, summed, nest.position, static_cast<int>(registers.streams));

  Storage panels =
      typeOf(wide).isPacked()
          ? elements.storageOf(wide)
          : Packer(wide, paired, elements).inLocalPanels(summed, block.vectorDim, block.lanes);
  Expr column = panels.readAt(panels.offset(terms.position, nest.blockOfLanes(), lane()));
  Expr row = rowFactor(tall, summed, nest, terms, elements);

  auto accumulateWith = [&](const Expr &factors) -> Accumulate {
    return [&, factors](const Expr &before) {
      return paired ? addPairProducts(before, terms.over(row), factors, tile.multiplier)
                    : before + terms.over(row * factors);
    };
  };
  bool widens = panels.getType().isHalf() && !stretches && fitsScratch(tile, panels.getType()) &&
                !Halide::Internal::is_const_one(nest.turnsOf(nest.blockOfRows()));
  Accumulate accumulate =
      accumulateWith(widens ? widenedColumn(panels, summed, nest, terms) : column);

  if (stretches)
    return stretches->sum(nest, terms, accumulate, static_cast<int>(registers.unroll));

  Func sum(kRegisterTileName);
  sum(nest.getVars()) = 0.0F;
  sum(nest.getVars()) = accumulate(sum(nest.getVars()));
  nest.computePerBlock(sum, block.lanes);
  Halide::Stage step = sum.update();
  step.reorder(terms.loopsAround({lane(), nest.row()})).vectorize(lane()).unroll(nest.row());
  terms.unrollAnyLength(step, static_cast<int>(registers.unroll));

  // The epilogue is a loop over rows, and would force the sums themselves into memory.
  Func finished("finished");
  auto panelsAtOnce = static_cast<int>(registers.oneRowPanels);
  if (panelsAtOnce == 0) {
    finished(nest.getVars()) = sum(nest.getVars());
    nest.computePerBlock(finished, block.lanes);
    return finished(nest.getVars());
  }
  Expr isOneRow = tile.hasOneRow(block.rowDim);
  Expr oneRow = typeOf(wide).isPacked()
                    ? sumOneRow(nest, terms, accumulateWith(column), panelsAtOnce,
                                static_cast<int>(registers.streams), tile.lanes)
                    : sumUnpacked(product, wide, nest, elements);
  finished(nest.getVars()) = Halide::select(isOneRow, oneRow, sum(nest.getVars()));
  nest.computePerBlock(finished, block.lanes);
  finished.specialize(isOneRow);
  return finished(nest.getVars());
}

} // namespace weft::halide
