#include "lowering/Schedule/Schedule.h"

#include "dialect/Fusion/Passes.h"

using namespace mlir;

namespace weft {

namespace {

constexpr StringLiteral kTiles = "weft.tiles";
constexpr StringLiteral kParts = "weft.parts";
constexpr StringLiteral kBand = "weft.band";
constexpr StringLiteral kRegisters = "weft.registers";
constexpr StringLiteral kRow = "weft.row";
constexpr StringLiteral kOneRowPanels = "weft.one_row_panels";
constexpr StringLiteral kByPanels = "weft.by_panels";

} // namespace

Schedule Schedule::of(Operation *kernel) {
  Schedule schedule;
  for (ArrayAttr tile : kernel->getAttrOfType<ArrayAttr>(kTiles).getAsRange<ArrayAttr>())
    schedule.tiles.push_back({cast<DimAttr>(tile[0]), cast<IntegerAttr>(tile[1]).getInt()});
  if (auto parts = kernel->getAttrOfType<IntegerAttr>(kParts))
    schedule.parts = parts.getInt();
  schedule.band = kernel->getAttrOfType<DimAttr>(kBand);
  schedule.keys = kernel->getAttrOfType<DimAttr>(kKeysAttr);
  return schedule;
}

void Schedule::applyTo(Operation *kernel) const {
  Builder builder(kernel->getContext());
  SmallVector<Attribute> pairs;
  for (Tiling tile : tiles)
    pairs.push_back(builder.getArrayAttr({tile.dim, builder.getI64IntegerAttr(tile.size)}));
  kernel->setAttr(kTiles, builder.getArrayAttr(pairs));
  if (parts > 1)
    kernel->setAttr(kParts, builder.getI64IntegerAttr(parts));
  if (band)
    kernel->setAttr(kBand, band);
  if (keys)
    kernel->setAttr(kKeysAttr, keys);
}

bool Schedule::isPartlySkipped(Value result) const {
  return typeOf(result).has(band) || typeOf(result).has(keys);
}

bool Schedule::isSummedOverTiles(Value result) const {
  return llvm::any_of(tiles, [&](Tiling tile) { return !typeOf(result).has(tile.dim); });
}

std::optional<RegisterTile> RegisterTile::of(Operation *op) {
  auto sizes = op->getAttrOfType<DenseI64ArrayAttr>(kRegisters);
  if (!sizes)
    return std::nullopt;
  auto panels = op->getAttrOfType<IntegerAttr>(kOneRowPanels);
  return RegisterTile{.rows = sizes[0],
                      .columns = sizes[1],
                      .row = op->getAttrOfType<DimAttr>(kRow),
                      .byPanels = op->hasAttr(kByPanels),
                      .oneRowPanels = panels ? panels.getInt() : 0};
}

void RegisterTile::applyTo(Operation *contract) const {
  contract->setAttr(kRegisters, DenseI64ArrayAttr::get(contract->getContext(), {rows, columns}));
  if (row)
    contract->setAttr(kRow, row);
  if (oneRowPanels > 0)
    contract->setAttr(kOneRowPanels, Builder(contract).getI64IntegerAttr(oneRowPanels));
  if (byPanels)
    contract->setAttr(kByPanels, UnitAttr::get(contract->getContext()));
}

} // namespace weft
