#pragma once

#include "lowering/Gpu/Sweeps.h"
#include "lowering/Gpu/Threads.h"
#include "lowering/Halide/Elements.h"
#include "lowering/Schedule/BlockSchedule.h"
#include "lowering/Target.h"

namespace weft::gpu {

/// A block of threads at work on one tile.
struct Block {
  Code &code;
  const Tile &tile;
  halide::Elements &elements;
  const Target &target;
  Team all;
  int inFlight = 1;
};

/// Where a phase's values go.
struct Sink {
  llvm::ArrayRef<mlir::Value> values;
  std::vector<View> views;

  /// Computes every value at every site before it stores any, so a result may overwrite an input.
  void write(Block &block, llvm::MutableArrayRef<Site> sites) const;
};

void emitPointwise(Block &block, const Sink &sink);

/// For a reduction or a contraction.
void emitSum(Block &block, mlir::Operation *op, const Sink &sink);

/// Adds the updates into `target`, at the destinations that belong to this one of `owners`.
void emitScatter(Block &block, ScatterAddOp scatter, View target, bool inTile, const Team &owners);

void emitProduct(Block &block, ContractOp contract, const Sink &sink);

/// How many words at the start of shared memory `emitProduct` uses.
int sharedWordsOf(SharedTile shared, Precision precision);

} // namespace weft::gpu
