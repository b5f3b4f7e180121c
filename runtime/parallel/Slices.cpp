#include "runtime/parallel/Slices.h"

#include <algorithm>
#include <numeric>

namespace weft::runtime {
namespace {

/// Where the rows of a micro-batch's examples lie in a memory of the whole batch.
class MemoryLayout {
public:
  MemoryLayout(const Session &session, int global, std::span<const int32_t> rows) : rows(rows) {
    std::vector<int64_t> shape = session.shapeOf(global);
    rowBytes = std::accumulate(shape.begin() + 1, shape.end(), sizeof(float), std::multiplies());
  }

  size_t bytesBefore(int example) const {
    return rowBytes * std::accumulate(rows.begin(), rows.begin() + example, size_t{0});
  }
  size_t bytesOf(const Slice &slice) const {
    return bytesBefore(slice.end) - bytesBefore(slice.first);
  }

private:
  std::span<const int32_t> rows;
  size_t rowBytes;
};

} // namespace

Slices::Slices(Ranks &ranks, int batch, int perRank, Memory::Mode mode)
    : ranks(ranks), batch(batch), perRank(std::min(perRank, batch)), gathered(mode) {
  auto count = static_cast<int64_t>(ranks.count() * this->perRank);
  auto startOf = [&](int64_t slice) { return static_cast<int>(slice * batch / count); };
  for (int64_t slice = 0; slice < count; ++slice)
    slices.push_back({static_cast<int>(slice / this->perRank), startOf(slice), startOf(slice + 1),
                      Memory(mode)});
}

void Slices::scatterMemory(const Session &session, Memory whole) {
  if (isWholeBatch()) {
    slices.front().memory = std::move(whole);
    return;
  }
  for (int global : globalsWith(session.manifest(), Global::Role::Memory)) {
    Memory::Slot &source = whole.slots[global];
    source.rows.resize(batch);
    ranks.followBytes(std::as_writable_bytes(std::span(source.rows)));
    MemoryLayout layout(session, global, source.rows);
    for (Slice &slice : slices) {
      size_t size = layout.bytesOf(slice);
      std::span<const std::byte> part;
      if (ranks.leads())
        part = {static_cast<const std::byte *>(source.current.read()) +
                    layout.bytesBefore(slice.first),
                size};
      if (slice.rank != ranks.index()) {
        if (ranks.leads())
          ranks.send(part, slice.rank);
        continue;
      }
      Memory::Slot &slot = slice.memory.slots[global];
      slot.rows.assign(source.rows.begin() + slice.first, source.rows.begin() + slice.end);
      auto *elements = static_cast<std::byte *>(slot.current.resize(size).write());
      if (ranks.leads())
        std::ranges::copy(part, elements);
      else
        ranks.receive({elements, size}, 0);
    }
  }
}

const Memory &Slices::gatherMemory(const Session &session, int function) {
  if (isWholeBatch())
    return slices.front().memory;
  for (const auto &[global, type] : session.manifest().functions[function].stores) {
    if (session.manifest().globals[global].role != Global::Role::Memory)
      continue;
    std::vector<double> rows(batch);
    for (Slice &slice : own())
      std::ranges::copy(slice.memory.slots[global].rows, rows.begin() + slice.first);
    ranks.add(rows);
    Memory::Slot &whole = gathered.slots[global];
    whole.rows.assign(rows.begin(), rows.end());
    MemoryLayout layout(session, global, whole.rows);
    auto partOf = [&](Slice &slice) {
      return std::span(static_cast<const std::byte *>(slice.memory.slots[global].current.read()),
                       layout.bytesOf(slice));
    };
    if (!ranks.leads()) {
      for (Slice &slice : own())
        ranks.send(partOf(slice), 0);
      continue;
    }
    auto *all = static_cast<std::byte *>(whole.current.resize(layout.bytesBefore(batch)).write());
    for (Slice &slice : slices)
      if (std::byte *start = all + layout.bytesBefore(slice.first); slice.rank == 0)
        std::ranges::copy(partOf(slice), start);
      else
        ranks.receive({start, layout.bytesOf(slice)}, slice.rank);
  }
  return gathered;
}

} // namespace weft::runtime
