#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// The result of `op` from a softmax and a contraction just before it, in no kernel.
mlir::Value buildStoredAttention(AttentionOp op);

} // namespace weft
