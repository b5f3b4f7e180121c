#pragma once

#include "dialect/IR/WeftOps.h"

#include <map>

namespace weft::tools {

/// A matmul that would run in integers.
struct IntegerMatmul {
  mlir::Value activations;
  /// What the dimensions of the weights' rows are called there.
  Dims row;
};

/// How a program reads a parameter that feeds contractions, or whose rows it looks up.
struct WeightUse {
  /// The axes of a row.
  std::vector<int> along;
  std::vector<IntegerMatmul> matmuls;
  bool isGathered = false, isContracted = false;
  /// Weights that meet the same activations have the same leader, which is one of them.
  std::string leader;
};

/// By the names of the parameters.
using WeightUses = std::map<std::string, WeightUse>;

/// Brings the frontend's IR to the point at which `weft-narrow` would see it.
void prepareForNarrowing(mlir::ModuleOp module);

/// Of such IR. Where readers disagree on the rows, those of most integer matmuls win.
WeightUses findWeightUses(mlir::ModuleOp module);

} // namespace weft::tools
