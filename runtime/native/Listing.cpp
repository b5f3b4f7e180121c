#include "runtime/native/Listing.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace weft::runtime {

/// Valid entries after the last, for the widest vector and for prefetches.
constexpr size_t kSpareEntries = 128;

TileRange::TileRange(const Launch &launch, const Launch::Level &level,
                     std::span<const int32_t> scalars)
    : size(level.length.given(scalars)), end(size) {
  if (level.axis) {
    begin = scalars[launch.sizes.size() + *level.axis];
    end = std::min(size, begin + launch.axes[*level.axis].tile);
  }
}

TileList listBlocks(const Launch &launch, std::span<const int32_t> scalars, const int32_t *table,
                    std::vector<int32_t> &room) {
  const Launch::Listing &listing = launch.listing.value();
  TileRange queries(launch, listing.by, scalars), keys(launch, listing.along, scalars);
  int64_t columns = divideUp(keys.size, listing.block), inUnit = listing.unit / listing.block;
  int64_t firstColumn = keys.begin / listing.block;
  int64_t width = divideUp(keys.end, listing.block) - firstColumn;
  room.assign(width + kSpareEntries, 0);
  std::span<int32_t> seen = std::span(room).first(width);
  for (int64_t row = queries.begin / listing.block, end = divideUp(queries.end, listing.block);
       row < end; ++row)
    std::ranges::transform(seen, std::span(table + (row * columns) + firstColumn, width),
                           seen.begin(), std::bit_or());
  int64_t count = 0;
  for (auto next = seen.begin();
       (next = std::find_if(next, seen.end(), std::identity())) != seen.end();) {
    *next = 0;
    auto unit = static_cast<int32_t>((firstColumn + (next++ - seen.begin())) / inUnit);
    if (count == 0 || room[count - 1] != unit)
      room[count++] = unit;
  }
  if (count == 0)
    return {.entries = room.data()};
  int64_t first = int64_t{room.front()} * listing.unit;
  int64_t whole = (room[count - 1] + int64_t{1}) * listing.unit, end = std::min(whole, keys.end);
  return {.count = static_cast<int32_t>((count * listing.unit) - (whole - end)),
          .first = static_cast<int32_t>(first),
          .extent = static_cast<int32_t>(end - first),
          .entries = room.data()};
}

TileList listRange(const Launch &launch, std::span<const int32_t> scalars, const int32_t *firsts,
                   const int32_t *ends) {
  const Launch::Listing &listing = launch.listing.value();
  TileRange queries(launch, listing.by, scalars), keys(launch, listing.along, scalars);
  if (queries.begin >= queries.end)
    return {};
  auto first =
      static_cast<int32_t>(std::clamp<int64_t>(firsts[queries.begin], keys.begin, keys.end));
  auto end = static_cast<int32_t>(std::clamp<int64_t>(ends[queries.end - 1], first, keys.end));
  return {.count = end - first, .first = first, .extent = end - first};
}

void SortedRows::sort(std::span<const int32_t> index, int groups) {
  auto isGroup = [&](int32_t group) { return group >= 0 && group < groups; };
  starts.assign(groups + 2, 0);
  for (int32_t group : index)
    if (isGroup(group))
      ++starts[group + 2];
  largest = std::ranges::max(starts);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  rows.assign(index.size() + kSpareEntries, 0);
  for (int32_t row = 0; row < std::ssize(index); ++row)
    if (isGroup(index[row]))
      rows[starts[index[row] + 1]++] = row;
}

TileList SortedRows::take(int group, int32_t first, int32_t most) const {
  int32_t count = std::min(starts[group + 1] - starts[group] - first, most);
  return count > 0 ? TileList{.count = count, .entries = &rows[starts[group] + first]} : TileList();
}

} // namespace weft::runtime
