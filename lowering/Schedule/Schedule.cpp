#include "lowering/Schedule/Schedule.h"

using namespace mlir;

namespace weft {

Schedule Schedule::of(Operation *kernel) {
  auto attr = kernel->getAttrOfType<TilingAttr>(kTilingAttr);
  auto op = dyn_cast<KernelOp>(kernel);
  Schedule schedule{.parts = attr.getParts(),
                    .band = attr.getBand(),
                    .keys = op ? op.getKeysAttr() : kernel->getAttrOfType<DimAttr>(kKeysAttr),
                    .inOrder = Dims(attr.getInOrder()),
                    .lanes = attr.getLanes(),
                    .prefetchKib = attr.getPrefetch()};
  for (TileAttr tile : attr.getTiles())
    schedule.tiles.push_back({tile.getDim(), tile.getSize()});
  for (TileAttr tile : attr.getOuter())
    schedule.outer.push_back({tile.getDim(), tile.getSize()});
  return schedule;
}

TilingAttr Schedule::toAttr(MLIRContext *context) const {
  auto toAttrs = [&](ArrayRef<Tiling> level) {
    return llvm::map_to_vector(
        level, [&](Tiling tile) { return TileAttr::get(context, tile.dim, tile.size); });
  };
  return TilingAttr::get(context, toAttrs(tiles), parts, band, inOrder, lanes, prefetchKib,
                         toAttrs(outer));
}

void Schedule::applyTo(Operation *kernel) const {
  kernel->setAttr(kTilingAttr, toAttr(kernel->getContext()));
  if (keys && !isa<KernelOp>(kernel))
    kernel->setAttr(kKeysAttr, keys);
}

Schedule Schedule::ofOneTile() const {
  Schedule own = *this;
  own.parts = 1;
  own.inOrder.clear();
  own.outer.clear();
  return own;
}

bool Schedule::runsInOrder(KernelOp kernel, DimAttr dim) const {
  return llvm::is_contained(inOrder, dim) ||
         llvm::any_of(kernel.getResults(), [&](Value result) { return !typeOf(result).has(dim); });
}

bool Schedule::isPartlySkipped(Value result) const {
  return typeOf(result).has(band) || typeOf(result).has(keys);
}

bool Schedule::isSummedOverTiles(Value result) const {
  return llvm::any_of(tiles, [&](Tiling tile) { return !typeOf(result).has(tile.dim); });
}

std::optional<RegisterTile> RegisterTile::of(Operation *op) {
  auto attr = cast_if_present<RegisterTileAttr>(op->getDiscardableAttr(kRegisterTileAttr));
  if (!attr)
    return std::nullopt;
  return RegisterTile{.rows = attr.getRows(),
                      .columns = attr.getColumns(),
                      .row = attr.getRow(),
                      .byPanels = attr.getByPanels(),
                      .oneRowPanels = attr.getOneRowPanels(),
                      .streams = attr.getStreams(),
                      .unroll = attr.getUnroll(),
                      .stretch = attr.getStretch(),
                      .terms = attr.getTerms()};
}

void RegisterTile::applyTo(Operation *contract) const {
  contract->setAttr(kRegisterTileAttr,
                    RegisterTileAttr::get(contract->getContext(), rows, columns, row, byPanels,
                                          oneRowPanels, oneRowPanels > 0 ? streams : 1, unroll,
                                          stretch, terms));
}

} // namespace weft
