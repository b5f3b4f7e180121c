#pragma once

#include "runtime/Engine.h"
#include "runtime/native/Footprint.h"
#include "runtime/native/ThreadPool.h"

#include <span>

namespace weft::runtime {

/// Where each example of each type starts, in one call.
class Extents {
public:
  void measure(std::span<const TensorType> types, const Frame &frame);
  /// Measures one of those again, in the same frame.
  void update(int type, const Frame &frame);

  /// Becomes those of some of the examples of `all`.
  void select(const Extents &all, std::span<const int> examples);

  int examples() const { return count; }
  /// How many of them a launch goes through.
  int examplesOf(const Launch &launch) const {
    return launch.perExample && !launch.isShared ? count : 1;
  }
  bool isBatched(int type) const { return measured[type].batched; }
  std::span<const DimId> dimsOf(int type) const { return measured[type].dims; }
  int64_t start(int type, int example) const { return isBatched(type) ? at(type, example) : 0; }
  int64_t elements(int type, int example) const {
    return at(type, example + 1) - at(type, example);
  }
  int64_t elements(int type) const { return at(type, isBatched(type) ? count : 1); }
  int64_t bytes(const Launch::Operand &operand) const {
    return elements(operand.type) * operand.elementBytes;
  }

private:
  int64_t at(int type, int example) const { return starts[(type * (count + 1)) + example]; }

  std::span<const TensorType> measured;
  int count = 0;
  std::vector<int64_t> starts;
};

/// What a launch may leave out, because most rows of a gradient are 0.
struct Shortcuts {
  /// Its results are zeros already.
  bool isCleared = false;
  /// If any, the only tiles of the listed axis that run.
  const std::vector<int32_t> *tiles = nullptr;
};

/// Calls `routine` for every tile of a launch. `starts` is empty, or as `buffers`. The pages of
/// `readOnce`, which are mapped from a file, are dropped along the way.
void runGrid(const Launch &launch, WeftRoutine routine, std::span<void *const> buffers,
             const Extents &extents, ThreadPool &pool, std::span<const Starts> starts = {},
             std::span<const std::string_view> readOnce = {}, Shortcuts shortcuts = {});

/// The share of an attention's pairs that its tiles visit. 1 for any other launch.
double visitedShare(const Launch &launch, std::span<void *const> buffers, const Extents &extents,
                    std::span<const Starts> starts);

} // namespace weft::runtime
