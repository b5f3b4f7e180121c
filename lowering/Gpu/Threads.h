#pragma once

#include "lowering/Gpu/Memory.h"

namespace weft::gpu {

/// The positions of a tile in several dimensions, counted as one run, the last dimension fastest.
class Run {
public:
  Run(const Tile &tile, llvm::ArrayRef<DimAttr> dims, Code &code);

  /// Sets the coordinates of the `index`th position.
  void place(const Expr &index, Position &position, Code &code) const;

  Expr count;
  /// The most that `count` can be, if a call's sizes do not decide that.
  std::optional<int64_t> capacity = 1;

private:
  const Tile &tile;
  Dims dims;
};

/// An element that a thread computes. One that would lie outside the tile repeats the last inside
/// it, so that loads need no condition and can all be under way at once.
struct Site {
  Position position;
  /// Undefined if it always is.
  Expr inside;
};

/// Some of a block's threads, of which this one is the `index`th.
struct Team {
  Expr index;
  int size = 1;
};

/// `index`, held below `count`, and whether it was, given that indices reach `count` rounded up to
/// a multiple of `step`.
std::pair<Expr, Expr> confine(const Expr &index, const Expr &count, int step, Code &code);

/// The least power of two that holds `capacity`, but at most `most`.
int threadsFor(std::optional<int64_t> capacity, int most);

/// Deals the tile's positions in `dims` to a team, neighbours along the last to neighbouring
/// threads. Every thread calls `body` equally often, with up to `inFlight` sites.
void spread(Code &code, const Tile &tile, llvm::ArrayRef<DimAttr> dims, const Position &outer,
            const Team &team, int inFlight,
            llvm::function_ref<void(llvm::MutableArrayRef<Site>)> body);

} // namespace weft::gpu
