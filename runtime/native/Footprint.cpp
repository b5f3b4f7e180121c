#include "runtime/native/Footprint.h"

#include <algorithm>
#include <cstring>

namespace weft::runtime {

void Footprint::measure(const Launch &launch, const Launch::Operand &operand,
                        std::span<const int32_t> scalars, Of what) {
  start = 0;
  length = operand.elementBytes;
  repeats.clear();
  int64_t stride = length;
  for (size_t index = operand.layout.size(); index-- > 0;) {
    const Launch::Level &level = operand.layout[index];
    int64_t size = level.length.given(scalars), begin = 0, end = size;
    if (level.axis && (what == Of::Tile || !launch.axes[*level.axis].inOrder)) {
      begin = scalars[launch.sizes.size() + *level.axis];
      end = std::min(size, begin + launch.axes[*level.axis].tile);
    }
    if (level.unit > 1) {
      begin /= level.unit;
      end = divideUp(end, level.unit);
      size = divideUp(size, level.unit);
    }
    int64_t count = end - begin;
    start += begin * stride;
    if (length == stride && repeats.empty())
      length *= count;
    else if (count != 1)
      repeats.push_back({.count = count, .stride = stride});
    stride *= size;
  }
}

template <typename Visit>
void Footprint::walk(size_t depth, int64_t first, const Visit &visit) const {
  if (depth <= 1)
    return visit(first, depth == 0 ? Repeat{.count = 1} : repeats.front());
  Repeat repeat = repeats[depth - 1];
  for (int64_t index = 0; index < repeat.count; ++index)
    walk(depth - 1, first + index * repeat.stride, visit);
}

void Footprint::clear(uint8_t *buffer) const {
  walk(repeats.size(), start, [&](int64_t first, Repeat runs) {
    for (int64_t run = 0; run < runs.count; ++run)
      std::memset(buffer + first + run * runs.stride, 0, length);
  });
}

int64_t Footprint::countPieces() const {
  int64_t pieces = divideUp(length, kPieceBytes);
  for (Repeat repeat : repeats)
    pieces *= repeat.count;
  return pieces;
}

void Footprint::listPieces(const uint8_t *buffer, uintptr_t *list) const {
  walk(repeats.size(), start, [&](int64_t first, Repeat runs) {
    // In locals, since the compiler must assume that the list overlaps anything else.
    uintptr_t *end = list;
    uintptr_t run = reinterpret_cast<uintptr_t>(buffer) + first;
    int64_t pieces = divideUp(length, kPieceBytes);
    for (; runs.count > 0; --runs.count, run += runs.stride)
      for (int64_t piece = 0; piece < pieces; ++piece)
        *end++ = run + piece * kPieceBytes;
    list = end;
  });
}

} // namespace weft::runtime
