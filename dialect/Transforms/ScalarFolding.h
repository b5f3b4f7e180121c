#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// Folds a map's body, and removes its repeated and dead ops and the inputs that it does not need.
void foldBody(MapOp map);

} // namespace weft
