#include "runtime/native/Arena.h"

#include "runtime/Buffer.h"

#include <algorithm>
#include <numeric>

namespace weft::runtime {

namespace {

/// Tensors of like size would otherwise start at the same place in a page, and share cache sets.
constexpr size_t kGapBetweenTensors = 3 * Buffer::kAlignment;

/// A tensor over the keys grows in each decode step, and must not move the others in each.
size_t withRoomToGrow(size_t bytes) {
  constexpr size_t kCheapBytes = size_t{64} << 10;
  return bytes + std::max(bytes / 16, std::min(bytes, kCheapBytes));
}

} // namespace

void ArenaLayout::fit(std::span<const NativeFunction::Room> rooms, std::span<const size_t> bytes) {
  if (capacities.empty())
    capacities.assign(bytes.begin(), bytes.end());
  else if (std::ranges::equal(bytes, capacities, std::less_equal()))
    return;
  for (size_t room = 0; room < bytes.size(); ++room)
    if (bytes[room] > capacities[room])
      capacities[room] = withRoomToGrow(bytes[room]);
  place(rooms);
}

/// The largest first, each in the lowest gap that holds it.
void ArenaLayout::place(std::span<const NativeFunction::Room> rooms) {
  order.resize(rooms.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t room) { return std::pair(~capacities[room], room); });

  byOffset.clear();
  offsets.resize(rooms.size());
  total = 0;
  for (size_t room : order) {
    size_t size = (capacities[room] + kGapBetweenTensors) / Buffer::kAlignment * Buffer::kAlignment;
    Placed own{.offset = 0, .end = size, .first = rooms[room].first, .last = rooms[room].last};
    for (const Placed &other : byOffset) {
      if (other.offset >= own.end)
        break;
      if (other.end > own.offset && other.first <= own.last && own.first <= other.last) {
        own.offset = other.end;
        own.end = other.end + size;
      }
    }
    byOffset.insert(std::ranges::upper_bound(byOffset, own.offset, {}, &Placed::offset), own);
    offsets[room] = own.offset;
    total = std::max(total, own.end);
  }
}

} // namespace weft::runtime
