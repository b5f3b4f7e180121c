#pragma once

#include "runtime/native/Program.h"

namespace weft::runtime {

/// The positions that one tile visits along one dimension.
struct TileList {
  /// How many, and the range that they lie in.
  int32_t count = 0, first = 0, extent = 0;
  /// The numbers of blocks, or of rows. A kernel may read a vector's worth past their end.
  const int32_t *entries = nullptr;
};

/// A tile's range of one dimension. `scalars` are as for a `Footprint`.
struct TileRange {
  TileRange(const Launch &launch, const Launch::Level &level, std::span<const int32_t> scalars);

  int64_t size = 0, begin = 0, end = 0;
};

/// The blocks of keys that some query of a tile sees, by an attention's `table`. The entries are
/// kept in `room`.
TileList listBlocks(const Launch &launch, std::span<const int32_t> scalars, const int32_t *table,
                    std::vector<int32_t> &room);

/// The keys between an attention's bounds, which need no entries.
TileList listRange(const Launch &launch, std::span<const int32_t> scalars, const int32_t *firsts,
                   const int32_t *ends);

/// The rows of a launch, by their group. Each group keeps their order.
class SortedRows {
public:
  /// A row whose index is out of range is in no group.
  void sort(std::span<const int32_t> index, int groups);

  int32_t largestGroup() const { return largest; }
  /// Up to `most` rows of a group, from its `first` on.
  TileList take(int group, int32_t first, int32_t most) const;

private:
  std::vector<int32_t> rows, starts;
  int32_t largest = 0;
};

} // namespace weft::runtime
