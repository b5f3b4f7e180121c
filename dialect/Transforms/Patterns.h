#pragma once

#include "mlir/IR/PatternMatch.h"

// The rewrites of `weft-simplify` that are no canonical forms.

namespace weft {

/// On an elementwise op, while such ops merge: its user is in a loop that it is not in.
inline constexpr llvm::StringLiteral kBeforeLoop = "before_loop";

/// The scalar rules that upstream leaves out because they change a rounding or the sign of a zero.
void populateInexactFoldPatterns(mlir::RewritePatternSet &patterns);

/// Merges an elementwise op into its only user, where that pays.
void populateMergeMapsPatterns(mlir::RewritePatternSet &patterns);

} // namespace weft
