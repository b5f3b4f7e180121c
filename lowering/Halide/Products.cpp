#include "lowering/Halide/Products.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Halide/Pairs.h"
#include "lowering/Halide/Reductions.h"
#include "lowering/Schedule/Schedule.h"

namespace weft::halide {

namespace {

/// A transposed square is unrolled whole. A larger block is no faster, and takes long to compile.
constexpr int kMostTransposedSide = 8;

/// The dimension along which a product with these summed ones takes pairs, if it does.
DimAttr pairedDim(const Tile &tile, llvm::ArrayRef<DimAttr> summed) {
  return tile.multiplier == Multiplier::F32 || summed.empty() ? nullptr : summed.back();
}

/// Copies an operand of a product into the form that its inner loop reads.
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
        TensorType::get(source.getContext(), element(), dims, width, std::ssize(summed)), tile,
        width);
    writePanels(packed);
    packed.allocate();
    return packed;
  }

  /// The same in its own layout.
  Storage inLocalRows() const {
    LoopNest::Block block = LoopNest::plainBlock(tile, dimsOf(source));
    Storage rows = Storage::local(TensorType::get(element(), dimsOf(source)), tile, block.lanes);
    LoopNest nest(tile, dimsOf(source), block, rows.getBuffer());
    nest.store(rows, rows.offset(nest.position), {at(nest.position)}, LoopNest::Mode::Assign);
    rows.allocate();
    return rows;
  }

  void writePanels(const Storage &packed) const {
    if (writeTransposed(packed))
      return;
    llvm::ArrayRef<DimAttr> dims = packed.getType().getDims();
    auto width = static_cast<int>(packed.getType().getPanelWidth());
    LoopNest nest(tile, dims, {.vectorDim = dims.back(), .lanes = width}, packed.getBuffer());
    nest.store(packed, packed.offset(nest.position, nest.blockOfLanes(), lane()),
               {at(nest.position)}, LoopNest::Mode::Assign);
  }

private:
  mlir::Type element() const {
    return paired ? mlir::IntegerType::get(source.getContext(), 32)
                  : typeOf(source).getElementType();
  }

  Expr at(Position &position) const {
    return paired ? pairAt(source, paired, position, elements) : elements.at(source, position);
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
    nest.store(packed, packed.offset(nest.position, panel, column), {at(nest.position)},
               LoopNest::Mode::Assign);
    return true;
  }

  mlir::Value source;
  DimAttr paired;
  const Elements &elements;
  Tile tile;
};

/// The element of `tall`, or its pair, that a step of the inner loop multiplies a row by.
Expr rowFactor(mlir::Value tall, llvm::ArrayRef<DimAttr> summed, const LoopNest &nest, Terms &terms,
               const Elements &elements) {
  const LoopNest::Block &block = nest.getBlock();
  DimAttr paired = pairedDim(elements.getTile(), summed);
  Packer packer(tall, paired, elements);
  if (!tall.getDefiningOp() && block.rows > 1 && !llvm::is_contained(summed, dimsOf(tall).back())) {
    // Each term would be in a cache line of its own, and all those lines in a few of the sets.
    Storage rows = packer.inLocalPanels(summed, block.rowDim, block.rows);
    return rows.readAt(rows.offset(terms.position, nest.blockOfRows(), nest.row()));
  }
  return paired ? packer.inLocalRows().read(terms.position) : elements.at(tall, terms.position);
}

/// Adds the terms at one step of the inner loop to a sum.
using Accumulate = std::function<Expr(const Expr &)>;

/// One row is bound by reading the weights, which memory delivers faster from several places at
/// once. So the registers hold `panels` panels in place of several rows. Each sum keeps its order.
Expr sumOneRow(const LoopNest &nest, const Terms &terms, const Accumulate &accumulate, int panels,
               const Expr &lastPanel) {
  Var panel = nest.blockOfLanes(), group("group"), member("member");
  std::vector<Var> vars = {lane(), panel};
  llvm::append_range(vars, llvm::drop_begin(nest.getVars(), 4));
  Func sum("thin");
  sum(vars) = 0.0F;
  Var hole("hole");
  Expr step = Halide::Internal::substitute(
      {{nest.row().name(), 0},
       {nest.blockOfRows().name(), 0},
       {panel.name(), Halide::min(panel, lastPanel)}},
      accumulate(Halide::Internal::Variable::make(Halide::Float(32), hole.name())));
  sum(vars) = Halide::Internal::substitute(hole.name(), Expr(sum(vars)), step);

  Func row("row");
  row(vars) = sum(vars);
  row.compute_root()
      .bound(lane(), 0, nest.getBlock().lanes)
      .split(panel, group, member, panels, Halide::TailStrategy::RoundUp)
      .vectorize(lane())
      .unroll(member);
  sum.compute_at(row, group).vectorize(lane()).unroll(panel);
  sum.update().reorder(terms.loopsAround({lane(), panel})).vectorize(lane()).unroll(panel);
  return row(vars);
}

} // namespace

LoopNest::Block productBlock(ContractOp product) {
  RegisterTile registers = RegisterTile::of(product).value_or(RegisterTile());
  return {.vectorDim = dimsOf(product).back(),
          .lanes = static_cast<int>(registers.columns),
          .rowDim = registers.row,
          .rows = static_cast<int>(registers.rows),
          .rowsFirst = registers.byPanels};
}

static DimAttr pairedDim(const Tile &tile, TensorType type) {
  return type.isPacked()
             ? pairedDim(tile, type.getDims().drop_back().take_back(type.getPanelDepth()))
             : nullptr;
}

Halide::Type bufferType(const Tile &tile, TensorType type) {
  return pairedDim(tile, type) ? Halide::Int(32) : storedType(type.getElementType());
}

Storage wholeStorage(const Func &buffer, TensorType type, const Tile &tile) {
  DimAttr paired = pairedDim(tile, type);
  return Storage::whole(buffer, type, paired ? inPairs(tile, paired) : tile);
}

void emitPack(mlir::Value source, const Storage &packed, const Elements &elements) {
  Packer(source, pairedDim(elements.getTile(), packed.getType()), elements).writePanels(packed);
}

Expr emitProduct(ContractOp product, const LoopNest &nest, const Elements &elements) {
  const Tile &tile = elements.getTile();
  const LoopNest::Block &block = nest.getBlock();
  mlir::Value tall = product.getFactors()[0];
  mlir::Value wide = product.getFactors()[1];
  if (typeOf(tall).has(block.vectorDim))
    std::swap(tall, wide);
  Dims summed = intersect(dimsOf(tall), reducedDims(product));
  DimAttr paired = pairedDim(tile, summed);
  Terms terms(paired ? inPairs(tile, paired) : tile, summed, nest.position);

  Storage panels =
      typeOf(wide).isPacked()
          ? elements.storageOf(wide)
          : Packer(wide, paired, elements).inLocalPanels(summed, block.vectorDim, block.lanes);
  Expr column = panels.readAt(panels.offset(terms.position, nest.blockOfLanes(), lane()));
  Expr row = rowFactor(tall, summed, nest, terms, elements);

  Accumulate accumulate = [&](const Expr &before) {
    return paired ? addPairProducts(before, terms.over(row), column, tile.multiplier)
                  : before + terms.over(row * column);
  };

  Func sum("sum");
  sum(nest.getVars()) = 0.0F;
  sum(nest.getVars()) = accumulate(sum(nest.getVars()));
  nest.computePerBlock(sum, block.lanes);
  Halide::Stage step = sum.update();
  step.reorder(terms.loopsAround({lane(), nest.row()})).vectorize(lane()).unroll(nest.row());
  RegisterTile registers = RegisterTile::of(product).value_or(RegisterTile());
  terms.unroll(step, static_cast<int>(registers.unroll));

  // The epilogue is a loop over rows, and would force the sums themselves into memory.
  Func finished("finished");
  auto panelsAtOnce = static_cast<int>(registers.oneRowPanels);
  if (panelsAtOnce == 0) {
    finished(nest.getVars()) = sum(nest.getVars());
    nest.computePerBlock(finished, block.lanes);
    return finished(nest.getVars());
  }
  Expr isOneRow = tile[block.rowDim].size == 1;
  Expr lastPanel = divideUp(tile[block.vectorDim].extent, block.lanes) - 1;
  finished(nest.getVars()) = Halide::select(
      isOneRow, sumOneRow(nest, terms, accumulate, panelsAtOnce, lastPanel), sum(nest.getVars()));
  nest.computePerBlock(finished, block.lanes);
  finished.specialize(isOneRow);
  return finished(nest.getVars());
}

} // namespace weft::halide
