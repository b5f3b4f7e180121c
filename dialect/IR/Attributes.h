#pragma once

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

// The names of all attributes that begin with `weft.`. Attributes.cpp verifies the type, the place
// and the value of each, and refuses any other.

namespace weft {

// On the module.

/// A dictionary of the manifest's keys that the IR itself does not give.
inline constexpr llvm::StringLiteral kInterfaceAttr = "weft.interface";
/// No kernel computes the reals of two expressions, and the runtime checks each.
inline constexpr llvm::StringLiteral kFindNanAttr = "weft.find_nan";
/// `weft-fuse` says why each fusion was missed.
inline constexpr llvm::StringLiteral kRemarksAttr = "weft.remarks";
/// The rules of its schedule, each a `#weft.rule`.
inline constexpr llvm::StringLiteral kRulesAttr = "weft.schedule";
/// The path and the text of a file whose templates replace the default ones.
inline constexpr llvm::StringLiteral kTemplatesAttr = "weft.templates";
/// The numbers of the directives that did not fit.
inline constexpr llvm::StringLiteral kRefusedAttr = "weft.refused";
/// Those of the directives that did not fit, and that it is built without.
inline constexpr llvm::StringLiteral kDroppedAttr = "weft.dropped";
/// The share of its activation memory that a function with a backward pass may take.
inline constexpr llvm::StringLiteral kMemoryBudgetAttr = "weft.memory_budget";
/// The entries and tasks that `--only` left out, which its rules may still name.
inline constexpr llvm::StringLiteral kLeftOutAttr = "weft.left_out";
/// The passes that have run, in order. The frontend's IR has no such attribute.
inline constexpr llvm::StringLiteral kPassesAttr = "weft.passes";
/// Once a pass that depends on the target has run: the flags that choose that target.
inline constexpr llvm::StringLiteral kTargetAttr = "weft.target";
/// The passes that the user has added to the pipeline, three strings for each.
inline constexpr llvm::StringLiteral kExtraPassesAttr = "weft.extra_passes";

// On a global.

/// The `#weft.storage` that `weft-narrow` will give it.
inline constexpr llvm::StringLiteral kStoredAttr = "weft.stored";
/// On a quantised parameter: another, over the dimensions of its rows, which it is to be multiplied
/// by. That moves range between the weights and the activations.
inline constexpr llvm::StringLiteral kBalanceAttr = "weft.balance";

// On a function.

/// The name of the result whose mean over the batch autodiff differentiates.
inline constexpr llvm::StringLiteral kDifferentiateAttr = "weft.differentiate";
/// The function that must have run since the parameters last changed.
inline constexpr llvm::StringLiteral kPrepareAttr = "weft.prepare";
/// The stages whose ops are not those that a schedule of version 1 knew.
inline constexpr llvm::StringLiteral kRewrittenAttr = "weft.rewritten";

// On a function's argument or result.

/// The name that callers know it by.
inline constexpr llvm::StringLiteral kNameAttr = "weft.name";
/// The dimension whose positions an integer holds.
inline constexpr llvm::StringLiteral kRangeAttr = "weft.range";
/// The runtime supplies it, from one of the sources in docs/internals/dialect.md.
inline constexpr llvm::StringLiteral kSourceAttr = "weft.source";
/// On an argument of a backward pass: the number of the result that it is the gradient by.
inline constexpr llvm::StringLiteral kSeedAttr = "weft.seed";
/// On a result: the function runs again and again, as decode steps, until this holds.
inline constexpr llvm::StringLiteral kUntilAttr = "weft.until";
/// On a result of such a function: the number of the argument that it is in the next step.
inline constexpr llvm::StringLiteral kAgainAttr = "weft.again";
/// In a test: its elements, or those of a global.
inline constexpr llvm::StringLiteral kValuesAttr = "weft.values";

// What an op means, beyond its value.

/// On an integer sum, difference or product in an elementwise op: it may pass 32 bits, unlike an
/// index.
inline constexpr llvm::StringLiteral kWrapsAttr = "weft.wraps";
/// On the ops of a guard, whose last operand is what it guards. They get kernels and a stage of
/// their own, so that a schedule fits a model's other ops with or without them.
inline constexpr llvm::StringLiteral kGuardAttr = "weft.guard";
/// On a map that only subsets' conditions read. It keeps CSE from sharing the map with other
/// readers.
inline constexpr llvm::StringLiteral kChoosesAttr = "weft.chooses";
/// On the softmax that an attention op became, and then on the select that hides its scores.
inline constexpr llvm::StringLiteral kHidesKeysAttr = "weft.hides_keys";
/// On the `math.exp` that gives the weights of a softmax inside a kernel.
inline constexpr llvm::StringLiteral kWeightsAttr = "weft.weights";
/// On the maximum of its rows. A row has weights only if its maximum is above this number.
inline constexpr llvm::StringLiteral kPeakAttr = "weft.peak_above";
/// On an op that `isComparedWithItsExtreme`, for its kernel, which may not see the comparison.
inline constexpr llvm::StringLiteral kOnceAttr = "weft.once";

// How it is scheduled.

/// On a gather from memory: a later tile will read so many positions further on, which a CPU
/// prefetches.
inline constexpr llvm::StringLiteral kAheadAttr = "weft.ahead";
/// On an attention or a kernel: a dimension. Its results are wanted only for the examples in which
/// that is not empty, so it does not run if there are none.
inline constexpr llvm::StringLiteral kWhenAttr = "weft.when";
/// On an attention: the keys in each block of its softmax, and the most queries of an example that
/// takes that form. The first is 0 for no such form, and the second for no limit.
inline constexpr llvm::StringLiteral kSplitAttr = "weft.split";
/// On a loop: how many steps of its linear recurrences run at once, as matmuls.
inline constexpr llvm::StringLiteral kChunkAttr = "weft.chunk";
/// On a kernel: it goes example by example, and so can reach tensors where a loop keeps them.
inline constexpr llvm::StringLiteral kByExampleAttr = "weft.by_example";
/// On a contraction or a factor: names of dimensions, none summed before an earlier one.
inline constexpr llvm::StringLiteral kSumOrderAttr = "weft.sum_order";
/// A `#weft.hints`.
inline constexpr llvm::StringLiteral kHintsAttr = "weft.hints";
/// On a contraction that a library computes, alone in its kernel.
inline constexpr llvm::StringLiteral kLibraryAttr = "weft.library";
/// On a contraction: a `#weft.register_tile`.
inline constexpr llvm::StringLiteral kRegisterTileAttr = "weft.register_tile";
/// On a reduction that is no matmul: the rows of its register tile, as a `#weft.tile`.
inline constexpr llvm::StringLiteral kRowsAttr = "weft.rows";
/// On a kernel and its compiled form: a `#weft.tiling`.
inline constexpr llvm::StringLiteral kTilingAttr = "weft.tiling";
/// On a GPU kernel and its compiled form: a `#weft.block`.
inline constexpr llvm::StringLiteral kBlockAttr = "weft.block";
/// On the same: the inputs whose memory one of its results takes.
inline constexpr llvm::StringLiteral kOverwrittenAttr = "weft.overwritten";

// On a compiled kernel (a routine): a kernel made a function.

/// The dimensions whose sizes it takes as arguments.
inline constexpr llvm::StringLiteral kSizesAttr = "weft.sizes";
/// For an autoscheduler: a likely value for each of those.
inline constexpr llvm::StringLiteral kEstimatesAttr = "weft.estimates";
/// Its kernel is an attention.
inline constexpr llvm::StringLiteral kAttentionAttr = "weft.attention";
/// The `keys` of its kernel, whose bounds are its last two arguments.
inline constexpr llvm::StringLiteral kKeysAttr = "weft.keys";
/// A `#weft.listing`, if the runtime lists the positions that each tile visits. A kernel has one
/// if it writes or reads only some rows of a gradient.
inline constexpr llvm::StringLiteral kListingAttr = "weft.listing";
/// On a GPU, if it goes example by example: which arguments and results are batched.
inline constexpr llvm::StringLiteral kBatchedAttr = "weft.batched";
/// On a result: it is added to what is there, which the runtime has set to zero.
inline constexpr llvm::StringLiteral kAccumulatesAttr = "weft.accumulates";
/// On a result, on a GPU: each partial sum of split-K has a copy of its own.
inline constexpr llvm::StringLiteral kInPartsAttr = "weft.in_parts";

/// An argument of the caller's has the empty source.
inline bool differsBetweenExamples(llvm::StringRef source) {
  return source.empty() || source == "example_key";
}

} // namespace weft
