#include "lowering/Build/KernelFilter.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/Transforms/AffineIndex.h"

#include "llvm/Support/Path.h"

using namespace mlir;

namespace weft {

static bool isAt(Location loc, StringRef pattern) {
  if (auto stage = loc->findInstanceOf<NameLoc>()) {
    StringRef rest = stage.getName();
    if (rest.consume_front(pattern) && (rest.empty() || StringRef(".:[@").contains(rest.front())))
      return true;
  }
  auto place = loc->findInstanceOf<FileLineColLoc>();
  if (!place)
    return false;
  std::string line = std::to_string(place.getLine());
  auto [file, number] = pattern.rsplit(':');
  return pattern == line || (number == line && llvm::sys::path::filename(file) ==
                                                   llvm::sys::path::filename(place.getFilename()));
}

bool KernelFilter::picks(Location loc) const {
  return picksAll() ||
         llvm::any_of(patterns, [&](StringRef pattern) { return isAt(loc, pattern); });
}

bool KernelFilter::picks(KernelOp kernel, StringRef routine) const {
  // Positions and constants are shared, and have the place of whatever needed them first.
  auto isPicked = [&](Operation &op) {
    return !dependsOnPositionsAlone(op.getResult(0)) && picks(op.getLoc());
  };
  return picks(kernel.getLoc()) || llvm::is_contained(patterns, routine) ||
         llvm::any_of(kernel.getBody()->without_terminator(), isPicked);
}

} // namespace weft
