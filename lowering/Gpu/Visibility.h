#pragma once

#include "lowering/Gpu/Block.h"

namespace weft::gpu {

/// Narrows an attention's tile to the keys that its queries see, or to the queries that see its
/// keys, and to the band of distances between them.
void narrowToWhatIsSeen(mlir::func::FuncOp routine, Tile &tile, const halide::Elements &elements,
                        Code &code);

} // namespace weft::gpu
