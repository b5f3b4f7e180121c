#pragma once

#include "runtime/parallel/Ranks.h"
#include "runtime/session/Session.h"

namespace weft::runtime {

/// A micro-batch: some consecutive examples of every batch, which one call computes.
struct Slice {
  int rank = 0, first = 0, end = 0;
  Memory memory;
  Batch batch = {};
  /// The elements of its loss in this step.
  int64_t losses = 0;
};

/// Whether micro-batches or ranks would change what a step of `task` computes.
bool needsWholeBatch(const Manifest &manifest, const Task &task);

/// How a run's batches are divided among its ranks, and on each rank among calls. The examples of
/// a micro-batch are fixed, since their memories lie with it.
class Slices {
public:
  Slices(Ranks &ranks, int batch, int perRank, bool carriesMemory);

  /// For a run with no memory, whose batches may each be divided in their own way.
  void divideAgain(int count);

  bool isWholeBatch() const { return slices.size() == 1; }
  std::span<Slice> own() { return std::span(slices).subspan(ranks.index() * perRank, perRank); }

  /// Divides the leader's memory of the whole batch.
  void scatterMemory(const Session &session, PackedMemory whole);
  /// The memory of the whole batch, on the leader.
  PackedMemory gatherMemory(const Session &session, int function);

private:
  Ranks &ranks;
  int batch;
  size_t perRank;
  std::vector<Slice> slices;
};

} // namespace weft::runtime
