#pragma once

#include "frontend/check/Evaluator.h"

namespace weft::frontend {

/// The dimension that `expr` gives the size of, if that follows from sizes which only a call knows.
std::optional<Dimension> findComputedDimension(Evaluator &evaluator, const Expr &expr,
                                               Scope &scope);

} // namespace weft::frontend
