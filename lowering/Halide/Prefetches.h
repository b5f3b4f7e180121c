#pragma once

#include <Halide.h>

namespace weft::halide {

/// Makes the inner loops of register tiles prefetch, a little at a time: the rows of their own
/// epilogue, the next panel, and what `weft_next_pieces` lists. Those loops leave memory idle, and
/// a CPU's own prefetching starts only after a miss. The list is spread over `multiplyAdds`, of
/// which an instruction does `termsAtOnce` in each lane.
void prefetchInProducts(Halide::Pipeline &pipeline, int lanes, int termsAtOnce,
                        const Halide::Expr &multiplyAdds);

/// `value`, on the way to which the elements that `load` would read are asked for.
Halide::Expr prefetching(const Halide::Expr &value, const Halide::Expr &load);
void lowerPrefetching(Halide::Pipeline &pipeline);

} // namespace weft::halide
