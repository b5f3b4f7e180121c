#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft::meanfield {

/// The positions of two terms that may be one variable at one site, unless the factor's indices and
/// masks show that no two are.
std::optional<std::pair<size_t, size_t>> findRepeatedUse(FactorOp factor);

} // namespace weft::meanfield
