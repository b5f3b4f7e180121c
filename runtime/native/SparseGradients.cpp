#include "runtime/native/SparseGradients.h"

#include <algorithm>
#include <cstring>

namespace weft::runtime {

namespace {

/// Null if `position` is outside `all`, and so no load or no store.
WrittenRows *writtenAt(const std::vector<WrittenRows *> &all, size_t position) {
  return position < all.size() ? all[position] : nullptr;
}

/// Makes a scatter's rows those of its result. Returns whether that is already cleared.
bool noteScatter(const Launch &launch, const Launch::Listing &listing,
                 std::span<void *const> buffers, const Extents &extents, WrittenRows &written) {
  const Launch::Operand &result = launch.operands.back();
  Launch::Length length = listing.along.length;
  int64_t rows = length.size ? extents.elements(launch.sizes[*length.size].type) : length.fixed;
  bool clears = result.startsAsZeros() && written.areKnown;
  if (clears) {
    int64_t rowBytes = extents.bytes(result) / std::max<int64_t>(rows, 1);
    for (int32_t row : written.rows)
      std::memset(static_cast<char *>(buffers.back()) + row * rowBytes, 0, rowBytes);
  }
  if (result.startsAsZeros()) {
    written.areKnown = true;
    written.rows.clear();
  }
  std::span index(static_cast<const int32_t *>(buffers[listing.input]),
                  extents.elements(launch.operands[listing.input].type));
  // Sorting so many would take longer than visiting all rows.
  written.areKnown &= std::ssize(index) <= rows / 2;
  if (!written.areKnown)
    return clears;
  std::ranges::copy_if(index, std::back_inserter(written.rows),
                       [&](int32_t row) { return row >= 0 && row < rows; });
  std::ranges::sort(written.rows);
  written.rows.erase(std::ranges::unique(written.rows).begin(), written.rows.end());
  return clears;
}

} // namespace

Shortcuts SparseGradients::prepare(const Launch &launch, const int32_t *operands,
                                   std::span<void *const> buffers, const Frame &frame,
                                   const Extents &extents) {
  size_t firstLoad = frame.inputs.size() + frame.outputs.size();
  Shortcuts shortcuts;
  for (size_t result = launch.inputs; result < launch.operands.size(); ++result) {
    WrittenRows *written =
        writtenAt(frame.storeRows, operands[result] - firstLoad - frame.loads.size());
    if (written && launch.listing && launch.lists(Launch::Listing::Kind::Scattered) &&
        !launch.operands[launch.listing->input].view)
      shortcuts.isCleared = noteScatter(launch, *launch.listing, buffers, extents, *written);
    else if (written)
      written->areKnown = false;
  }
  if (!launch.listing || !launch.lists(Launch::Listing::Kind::Touched))
    return shortcuts;
  const WrittenRows *read = writtenAt(frame.loadRows, operands[launch.listing->input] - firstLoad);
  if (!read || !read->areKnown)
    return shortcuts;
  tiles.clear();
  int32_t length = launch.axes[launch.listing->along.axis.value()].tile;
  for (int32_t row : read->rows)
    if (tiles.empty() || tiles.back() != row / length)
      tiles.push_back(row / length);
  shortcuts.tiles = &tiles;
  return shortcuts;
}

} // namespace weft::runtime
