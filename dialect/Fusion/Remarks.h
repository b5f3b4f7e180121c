#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// Why two groups of ops are not one kernel.
enum class Obstacle : uint8_t {
  Scheduled,
  Attention,
  Renamed,
  Loop,
  Packed,
  ProductOperand,
  Gathered,
  Scatter,
  Library,
  Guard,
  WeightGradient,
  ReducedAcrossTiles,
  TwoProducts,
  NotMaps,
  OtherShape,
  OnlySummed,
  SumTooLarge,
  OtherTiles,
  PerExample,
  TooManyOps,
  TooManyInputs,
  KernelBetween,
  TooFar,
  NotTriedAgain
};

/// A tensor that one kernel writes and another reads.
struct MissedFusion {
  mlir::Value tensor;
  mlir::Operation *reader;
  Obstacle obstacle;
};

/// At the place in the source that makes the tensor, and in the author's names.
void remarkOn(const MissedFusion &missed);

} // namespace weft
