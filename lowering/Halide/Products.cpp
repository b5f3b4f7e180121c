#include "lowering/Halide/Products.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Halide/Reductions.h"
#include "lowering/Schedule/Schedule.h"

namespace weft::halide {

namespace {

constexpr int kUnrolledTerms = 4;
/// Halide transposes with one shuffle of the whole block, and LLVM takes minutes over a large one.
constexpr int kMostTransposedElements = 128;

/// Packs the tile's part of `source` in scratch memory, in panels along `dim`.
Storage packLocally(mlir::Value source, llvm::ArrayRef<DimAttr> summed, DimAttr dim, int width,
                    const Elements &elements) {
  Dims inner = unite(summed, dim);
  Dims dims = unite(subtract(dimsOf(source), inner), inner);
  auto type = TensorType::get(source.getContext(), typeOf(source).getElementType(), dims, width,
                              std::ssize(summed));
  Storage packed = Storage::local(type, elements.getTile(), width);
  emitPack(source, packed, elements);
  packed.allocate();
  return packed;
}

/// When the source's rows become a panel's columns, loads a vector of each and stores them
/// interleaved, which Halide does with shuffles. Returns false if the shapes do not allow that.
bool emitTransposingPack(mlir::Value source, const Storage &packed, const Elements &elements) {
  const Tile &tile = elements.getTile();
  llvm::ArrayRef<DimAttr> dims = packed.getType().getDims();
  DimAttr along = dimsOf(source).back();
  if (packed.getType().getPanelDepth() == 0 || along != dims.drop_back().back() ||
      !tile[along].isMultipleOf(tile.lanes) ||
      packed.getType().getPanelWidth() * tile.lanes > kMostTransposedElements)
    return false;
  auto width = static_cast<int>(packed.getType().getPanelWidth());
  LoopNest nest(tile, dims,
                {.vectorDim = along,
                 .lanes = tile.lanes,
                 .rowDim = dims.back(),
                 .rows = width,
                 .unrolled = true},
                packed.getBuffer());
  nest.store(packed, packed.offset(nest.position, nest.blockOfRows(), nest.row()),
             {elements.at(source, nest.position)}, LoopNest::Mode::Assign);
  return true;
}

} // namespace

LoopNest::Block productBlock(ContractOp product) {
  RegisterTile registers = RegisterTile::of(product).value_or(RegisterTile());
  return {.vectorDim = dimsOf(product).back(),
          .lanes = static_cast<int>(registers.columns),
          .rowDim = registers.row,
          .rows = static_cast<int>(registers.rows)};
}

void emitPack(mlir::Value source, const Storage &packed, const Elements &elements) {
  if (emitTransposingPack(source, packed, elements))
    return;
  llvm::ArrayRef<DimAttr> dims = packed.getType().getDims();
  auto width = static_cast<int>(packed.getType().getPanelWidth());
  LoopNest nest(elements.getTile(), dims, {.vectorDim = dims.back(), .lanes = width},
                packed.getBuffer());
  nest.store(packed, packed.offset(nest.position, nest.blockOfLanes(), lane()),
             {elements.at(source, nest.position)}, LoopNest::Mode::Assign);
}

Expr emitProduct(ContractOp product, const LoopNest &nest, const Elements &elements) {
  const LoopNest::Block &block = nest.getBlock();
  mlir::Value tall = product.getFactors()[0];
  mlir::Value wide = product.getFactors()[1];
  if (typeOf(tall).has(block.vectorDim))
    std::swap(tall, wide);
  Dims summed = intersect(dimsOf(tall), reducedDims(product));
  Terms terms(elements.getTile(), summed, nest.position);

  Storage panels = typeOf(wide).isPacked()
                       ? elements.storageOf(wide)
                       : packLocally(wide, summed, block.vectorDim, block.lanes, elements);
  Expr column = panels.readAt(panels.offset(terms.position, nest.blockOfLanes(), lane()));

  Expr row;
  if (!tall.getDefiningOp() && block.rows > 1 && !llvm::is_contained(summed, dimsOf(tall).back())) {
    // Each term would be in a cache line of its own, and all those lines in a few of the sets.
    Storage rows = packLocally(tall, summed, block.rowDim, block.rows, elements);
    row = rows.readAt(rows.offset(terms.position, nest.blockOfRows(), nest.row()));
  } else {
    row = elements.at(tall, terms.position);
  }

  Func sum("sum");
  sum(nest.getVars()) = 0.0F;
  sum(nest.getVars()) += terms.over(row * column);
  nest.computePerBlock(sum, block.lanes);
  Halide::Stage step = sum.update();
  step.reorder(terms.loopsAround({lane(), nest.row()})).vectorize(lane()).unroll(nest.row());
  terms.unroll(step, kUnrolledTerms);

  // The epilogue is a loop over rows, and would force the sums themselves into memory.
  Func finished("finished");
  finished(nest.getVars()) = sum(nest.getVars());
  nest.computePerBlock(finished, block.lanes);
  return finished(nest.getVars());
}

} // namespace weft::halide
