#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// What `mask` is sure to be wherever the key is the query's own position: in a copy of the
/// queries, or in keys that end with them. Nothing if that is not known, or if there is no such
/// key.
std::optional<bool> maskOnDiagonal(mlir::Value mask, DimAttr query, DimAttr key);

} // namespace weft
