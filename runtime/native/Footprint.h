#pragma once

#include "runtime/native/Host.h"
#include "runtime/native/Program.h"

namespace weft::runtime {

inline constexpr int64_t kPieceBytes = int64_t{kPrefetchLines} * kCacheLineBytes;

/// The bytes of an operand that lie in one tile: equal runs, at regular distances.
class Footprint {
public:
  enum class Of : uint8_t {
    Tile,
    /// With all the tiles that run in order with it.
    Task
  };

  /// `scalars` are a compiled kernel's: the launch's sizes, then the tile's first position on each
  /// axis.
  void measure(const Launch &launch, const Launch::Operand &operand,
               std::span<const int32_t> scalars, Of what);

  int64_t first() const { return start; }
  void clear(uint8_t *buffer) const;

  /// Pieces of `kPieceBytes` cover each run.
  int64_t countPieces() const;
  /// Writes their addresses, in the order of memory.
  void listPieces(const uint8_t *buffer, uintptr_t *list) const;

private:
  struct Repeat {
    int64_t count = 0, stride = 0;
  };

  /// Calls `visit(first, repeat)` for each innermost repetition.
  template <typename Visit>
  void walk(size_t depth, int64_t first, const Visit &visit) const;

  int64_t start = 0, length = 0;
  /// Innermost first.
  std::vector<Repeat> repeats;
};

} // namespace weft::runtime
