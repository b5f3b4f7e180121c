#pragma once

#include <Halide.h>

namespace weft::halide {

struct TileWork {
  /// An instruction does `termsAtOnce` multiply-adds in each of its `lanes`.
  int lanes, termsAtOnce;
  /// What the next tile's prefetches are spread over.
  Halide::Expr multiplyAdds;
  /// False where a matmul takes its form for one row, which prefetches nothing.
  Halide::Expr hasRegisterTiles;
};

/// Makes the inner loops of register tiles prefetch, a little at a time: the rows of their own
/// epilogue, the next panel, and what `weft_next_pieces` lists. Those loops leave memory idle, and
/// a CPU's own prefetching starts only after a miss.
void prefetchInProducts(Halide::Pipeline &pipeline, const TileWork &work);

/// `value`, on the way to which the elements that `load` would read are asked for.
Halide::Expr prefetching(const Halide::Expr &value, const Halide::Expr &load);
void lowerPrefetching(Halide::Pipeline &pipeline);

} // namespace weft::halide
