#pragma once

#include "lowering/Gpu/Block.h"
#include "lowering/Gpu/StreamLayout.h"

namespace weft::gpu {

/// Writes one tile of a kernel that takes a dimension block by block. `operands` are the arguments
/// of `body`, then its results. On CUDA the copies for the next blocks are under way while one is
/// computed, in as many stages as `memory` is given at the launch.
void emitStream(Block &block, Tile &tile, BlockMemory &memory, const StreamLayout &layout,
                mlir::Block &body, llvm::ArrayRef<View> operands, const Team &owners);

} // namespace weft::gpu
