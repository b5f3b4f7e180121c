#include "lowering/Schedule/Schedule.h"

#include "dialect/Fusion/Passes.h"

using namespace mlir;

namespace weft {

namespace {

constexpr StringLiteral kTiles = "weft.tiles";
constexpr StringLiteral kParts = "weft.parts";
constexpr StringLiteral kBand = "weft.band";
constexpr StringLiteral kInOrder = "weft.in_order";
constexpr StringLiteral kLanes = "weft.lanes";
constexpr StringLiteral kPrefetch = "weft.prefetch";
constexpr StringLiteral kRegisters = "weft.registers";
constexpr StringLiteral kRow = "weft.row";
constexpr StringLiteral kOneRowPanels = "weft.one_row_panels";
constexpr StringLiteral kStreams = "weft.streams";
constexpr StringLiteral kByPanels = "weft.by_panels";
constexpr StringLiteral kUnrolled = "weft.unroll";
constexpr StringLiteral kStretch = "weft.stretch";

int64_t integerOr(Operation *op, StringRef name, int64_t absent) {
  auto value = op->getAttrOfType<IntegerAttr>(name);
  return value ? value.getInt() : absent;
}

void setOrRemove(Operation *op, StringRef name, Attribute value) {
  if (value)
    op->setAttr(name, value);
  else
    op->removeAttr(name);
}

void setUnless(Operation *op, StringRef name, int64_t value, int64_t absent) {
  setOrRemove(op, name, value == absent ? nullptr : Builder(op).getI64IntegerAttr(value));
}

} // namespace

Schedule Schedule::of(Operation *kernel) {
  Schedule schedule;
  for (ArrayAttr tile : kernel->getAttrOfType<ArrayAttr>(kTiles).getAsRange<ArrayAttr>())
    schedule.tiles.push_back({cast<DimAttr>(tile[0]), cast<IntegerAttr>(tile[1]).getInt()});
  schedule.parts = integerOr(kernel, kParts, 1);
  schedule.band = kernel->getAttrOfType<DimAttr>(kBand);
  schedule.keys = kernel->getAttrOfType<DimAttr>(kKeysAttr);
  if (auto inOrder = kernel->getAttrOfType<ArrayAttr>(kInOrder))
    schedule.inOrder = toDims(inOrder);
  schedule.lanes = integerOr(kernel, kLanes, 0);
  schedule.prefetchKib = integerOr(kernel, kPrefetch, 0);
  return schedule;
}

void Schedule::applyTo(Operation *kernel) const {
  Builder builder(kernel->getContext());
  SmallVector<Attribute> pairs;
  for (Tiling tile : tiles)
    pairs.push_back(builder.getArrayAttr({tile.dim, builder.getI64IntegerAttr(tile.size)}));
  kernel->setAttr(kTiles, builder.getArrayAttr(pairs));
  setUnless(kernel, kParts, parts, 1);
  setOrRemove(kernel, kBand, band);
  if (keys)
    kernel->setAttr(kKeysAttr, keys);
  setOrRemove(kernel, kInOrder, inOrder.empty() ? nullptr : toArray(kernel->getContext(), inOrder));
  setUnless(kernel, kLanes, lanes, 0);
  setUnless(kernel, kPrefetch, prefetchKib, 0);
}

Schedule Schedule::ofOneTile() const {
  Schedule own = *this;
  own.parts = 1;
  own.inOrder.clear();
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
  auto sizes = op->getAttrOfType<DenseI64ArrayAttr>(kRegisters);
  if (!sizes)
    return std::nullopt;
  return RegisterTile{.rows = sizes[0],
                      .columns = sizes[1],
                      .row = op->getAttrOfType<DimAttr>(kRow),
                      .byPanels = op->hasAttr(kByPanels),
                      .oneRowPanels = integerOr(op, kOneRowPanels, 0),
                      .streams = integerOr(op, kStreams, 1),
                      .unroll = integerOr(op, kUnrolled, kUnroll),
                      .stretch = integerOr(op, kStretch, 0)};
}

void RegisterTile::applyTo(Operation *contract) const {
  contract->setAttr(kRegisters, DenseI64ArrayAttr::get(contract->getContext(), {rows, columns}));
  setOrRemove(contract, kRow, row);
  setUnless(contract, kOneRowPanels, oneRowPanels, 0);
  setUnless(contract, kStreams, oneRowPanels > 0 ? streams : 1, 1);
  setOrRemove(contract, kByPanels, byPanels ? UnitAttr::get(contract->getContext()) : nullptr);
  setUnless(contract, kUnrolled, unroll, kUnroll);
  setUnless(contract, kStretch, stretch, 0);
}

} // namespace weft
