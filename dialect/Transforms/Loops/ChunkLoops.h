#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// Empty if the loop can run in chunks, as `weft-chunk-loops` describes them.
std::string whyNotChunk(LoopOp loop);

/// How many steps a chunk of the loop has. It is 1 if the loop runs step by step.
int64_t chunkOf(LoopOp loop);

} // namespace weft
