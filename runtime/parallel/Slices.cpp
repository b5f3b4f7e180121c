#include "runtime/parallel/Slices.h"

#include <algorithm>
#include <numeric>

namespace weft::runtime {
namespace {

/// Where the rows of a micro-batch's examples lie in a memory of the whole batch.
class MemoryLayout {
public:
  MemoryLayout(const Session &session, int global, std::span<const int32_t> rows)
      : rows(rows), rowElements(session.rowElementsOf(global)) {}

  size_t elementsBefore(int example) const {
    return rowElements * std::accumulate(rows.begin(), rows.begin() + example, size_t{0});
  }
  size_t elementsOf(const Slice &slice) const {
    return elementsBefore(slice.end) - elementsBefore(slice.first);
  }
  std::span<float> partOf(const Slice &slice, std::span<float> whole) const {
    return whole.subspan(elementsBefore(slice.first), elementsOf(slice));
  }

private:
  std::span<const int32_t> rows;
  size_t rowElements;
};

} // namespace

bool needsWholeBatch(const Manifest &manifest, const Task &task) {
  const Function &gradient = manifest.functions[task.gradient];
  return gradient.readsAcrossBatch || std::ranges::any_of(gradient.stores, [&](const Store &store) {
           return manifest.globals[store.global].role == Global::Role::Parameter;
         });
}

Slices::Slices(Ranks &ranks, int batch, int perRank, bool carriesMemory)
    : ranks(ranks), batch(batch), perRank(std::min(perRank, batch)) {
  auto count = static_cast<int64_t>(ranks.count() * this->perRank);
  auto startOf = [&](int64_t slice) { return static_cast<int>(slice * batch / count); };
  for (int64_t slice = 0; slice < count; ++slice)
    slices.push_back({static_cast<int>(slice / this->perRank), startOf(slice), startOf(slice + 1),
                      Memory::carriedIf(carriesMemory)});
}

void Slices::divideAgain(int count) {
  if (std::cmp_equal(std::min(count, batch), perRank))
    return;
  Slices other(ranks, batch, count, /*carriesMemory=*/false);
  perRank = other.perRank;
  slices = std::move(other.slices);
}

void Slices::scatterMemory(const Session &session, PackedMemory whole) {
  if (slices.front().memory.mode == Memory::Mode::Off)
    return;
  for (int global : globalsWith(session.manifest(), Global::Role::Memory)) {
    PackedRows &source = whole[global];
    source.rows.resize(batch);
    ranks.followBytes(std::as_writable_bytes(std::span(source.rows)));
    MemoryLayout layout(session, global, source.rows);
    for (Slice &slice : slices) {
      if (slice.rank != ranks.index()) {
        if (ranks.leads())
          ranks.send(std::as_bytes(layout.partOf(slice, source.elements)), slice.rank);
        continue;
      }
      std::vector<float> received(ranks.leads() ? 0 : layout.elementsOf(slice));
      if (!ranks.leads())
        ranks.receive(std::as_writable_bytes(std::span(received)), 0);
      session.rowsIn(slice.memory, global)
          .assign(std::span(source.rows).subspan(slice.first, slice.end - slice.first),
                  ranks.leads() ? layout.partOf(slice, source.elements) : received);
    }
  }
}

PackedMemory Slices::gatherMemory(const Session &session, int function) {
  PackedMemory gathered;
  if (slices.front().memory.mode == Memory::Mode::Off)
    return gathered;
  for (const auto &[global, type] : session.manifest().functions[function].stores) {
    if (session.manifest().globals[global].role != Global::Role::Memory)
      continue;
    std::vector<double> rows(batch);
    std::vector<float> elements;
    for (Slice &slice : own()) {
      PackedRows part = session.rowsIn(slice.memory, global).pack();
      std::ranges::copy(part.rows, rows.begin() + slice.first);
      elements.insert(elements.end(), part.elements.begin(), part.elements.end());
    }
    ranks.add(rows);
    if (!ranks.leads()) {
      ranks.send(std::as_bytes(std::span(elements)), 0);
      continue;
    }
    PackedRows &whole = gathered[global] = {{rows.begin(), rows.end()}, std::move(elements)};
    MemoryLayout layout(session, global, whole.rows);
    whole.elements.resize(layout.elementsBefore(batch));
    // A rank's micro-batches are consecutive.
    for (size_t first = perRank; first < slices.size(); first += perRank) {
      size_t start = layout.elementsBefore(slices[first].first);
      size_t end = layout.elementsBefore(slices[first + perRank - 1].end);
      ranks.receive(std::as_writable_bytes(std::span(whole.elements).subspan(start, end - start)),
                    slices[first].rank);
    }
  }
  return gathered;
}

} // namespace weft::runtime
