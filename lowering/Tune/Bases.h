#pragma once

#include "lowering/Tune/Space.h"
#include "lowering/Tune/Workbench.h"

// What `weft schedule` prints. Each takes the frontend's IR, with any rules that it already has.

namespace weft::tune {

struct Listing {
  /// Patterns for the scopes that are wanted. Empty for all.
  std::vector<std::string> functions;
  std::vector<Target> targets;
};

/// All that has been chosen, by the rules or by default.
Rules chosenSchedule(mlir::ModuleOp source, const Listing &listing);

/// Each kernel is one tile on one thread, and its matmul one vector with nothing fused to it.
/// Initialisers, which no step runs, keep their default.
Rules naiveSchedule(mlir::ModuleOp source, const Listing &listing);

/// The chosen schedule, with random legal changes to `changes` of its kernels, and sometimes to a
/// layout or an order of sums.
Rules randomSchedule(mlir::ModuleOp source, const Listing &listing, uint64_t seed, int changes);

/// Gives `entry` the keys `tiles` and `choices`.
void addChoices(llvm::json::Object &entry, KernelOp kernel, const FunctionScope &scope,
                const Space &space);

/// One JSON object a line: what a search can choose for each kernel of the first target.
std::string listChoices(mlir::ModuleOp source, const Listing &listing);

} // namespace weft::tune
