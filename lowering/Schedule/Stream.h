#pragma once

#include "dialect/IR/WeftOps.h"

#include "llvm/Support/Error.h"

namespace weft {

/// The dimensions of an attention kernel's weights: `[..., queries, keys]`, without the batch.
/// Empty for any other kernel, and for one whose weights are the same for all keys.
Dims weightDimsOf(KernelOp kernel);

/// How the ops of a kernel divide around a loop that takes one dimension block by block, so that no
/// tensor is ever held along all of it.
///
/// A *band* is a further dimension, such as relative positions, of which each step of that loop
/// needs only the range that it gathers from. An inner loop takes that range block by block too.
class Stream {
public:
  enum class Phase : uint8_t {
    /// The same in every step.
    Before,
    /// Computed anew in each step.
    Step,
    /// Every step adds to it.
    Total,
    /// Computed from totals.
    After
  };

  /// A block of threads keeps its `rows` while it passes over `dim`. The error says what needs all
  /// of `dim` at once.
  static llvm::Expected<Stream> of(mlir::Block &body, DimAttr rows, DimAttr dim);
  /// Over the keys of an attention.
  static llvm::Expected<Stream> overKeys(KernelOp kernel);

  Phase phaseOf(mlir::Value value) const { return phases.lookup_or(value, Phase::Before); }
  /// The band that `op` loops over or picks from, if any.
  DimAttr bandOf(mlir::Operation *op) const;
  /// Whether `op` gathers from a tensor that exists for one block of a band at a time.
  bool isPick(mlir::Operation *op) const;
  /// Whether `value` is a step's share of a sum over a band, and 0 outside the step's range.
  bool isShare(mlir::Value value) const { return shares.contains(value); }

  DimAttr rows, dim;
  Dims bands;

private:
  void findBands(mlir::Block &body);
  llvm::Error place(mlir::Operation *op);
  /// Whether `op` makes a share, or reads one.
  bool isShared(mlir::Operation *op) const;
  bool sumsSteps(mlir::Operation *op) const;
  bool isInStep(mlir::Operation *op) const;
  bool readsTotal(mlir::Operation *op) const;
  bool needsAllSteps(mlir::Operation *op) const;
  /// A band of which one block at a time will not do for `op`, if any.
  DimAttr bandNeededWhole(mlir::Operation *op) const;

  llvm::DenseMap<mlir::Value, Phase> phases;
  llvm::DenseSet<mlir::Value> shares;
};

/// A scatter that adds straight into a result.
bool scattersIntoResult(mlir::Operation *op);

} // namespace weft
