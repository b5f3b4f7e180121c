#pragma once

#include "dialect/Transforms/ProductTree.h"

namespace weft::meanfield {

/// A part of a factor's expected score: the sum, over all positions, of the product of its terms.
struct Piece {
  llvm::SmallVector<mlir::Value> terms;
  /// For each term: the variable that it is a linear function of, or null for a score.
  llvm::SmallVector<VariableOp> variables;
};

/// Builds, just before `factor`, the cheapest pieces that it finds to add up to it. What it tries
/// and rejects is left as dead code. `copyCost` is the option of `weft-derive-messages`.
std::vector<Piece> cutIntoPieces(FactorOp factor, const NominalSizes &sizes, double copyCost);

} // namespace weft::meanfield
