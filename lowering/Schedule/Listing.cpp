#include "lowering/Schedule/Listing.h"

#include "dialect/Fusion/RowGroups.h"
#include "lowering/Schedule/BlockSchedule.h"

#include <numeric>

using namespace mlir;

namespace weft {

int64_t listedUnit(KernelOp kernel) {
  int64_t unit = KernelOp::kMaskBlock;
  for (Operation &op : *kernel.getBody()) {
    std::optional<RegisterTile> registers = RegisterTile::of(&op);
    if (registers && registers->row == kernel.getKeysAttr())
      unit = std::lcm(unit, registers->rows);
    if (registers && dimsOf(op.getResult(0)).back() == kernel.getKeysAttr())
      unit = std::lcm(unit, registers->columns);
  }
  return unit;
}

std::optional<Listing> Listing::of(KernelOp kernel) {
  if (BlockSchedule::of(kernel))
    return std::nullopt;
  if (kernel.getKeys())
    return Listing{kernel.getBlocks() ? ListingKind::Blocks : ListingKind::Range,
                   std::ssize(kernel.getInputs()), kernel.getStripAttr(), kernel.getKeysAttr(),
                   kernel.getBlocks() ? listedUnit(kernel) : 1};
  Schedule schedule = Schedule::of(kernel);
  auto tiled = llvm::map_to_vector(schedule.tiles, std::mem_fn(&Tiling::dim));
  if (auto rows = kernel->getAttrOfType<ListingAttr>(kListingAttr);
      rows &&
      (rows.getKind() == ListingKind::Scattered || llvm::is_contained(tiled, rows.getAlong())))
    return Listing{rows.getKind(), rows.getInput(), nullptr, rows.getAlong()};
  std::optional<RowGroups> groups = RowGroups::of(kernel);
  if (!groups || !llvm::is_contained(schedule.tiles, Tiling{groups->group, 1}) ||
      !llvm::is_contained(tiled, groups->rows) || !intersect(tiled, groups->innerDims()).empty())
    return std::nullopt;
  return Listing{ListingKind::Groups, groups->index.getArgNumber(), groups->group, groups->rows};
}

} // namespace weft
