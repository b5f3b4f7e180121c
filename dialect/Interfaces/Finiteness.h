#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// The least interval of finite numbers that holds `points`.
Interval hullOf(std::initializer_list<double> points);

/// Of an `IntegerAttr` or a `FloatAttr`. Nothing if it is not finite.
std::optional<Interval> rangeOfNumber(mlir::TypedAttr number);

/// Which tensors, and which scalars inside elementwise ops, are sure to be finite. It follows
/// intervals.
///
/// Globals are taken to be finite, and sums and products not to overflow. What remains is a real
/// input, an infinite constant, and a function or a quotient near the edge of its domain.
class Finiteness {
public:
  /// Looks at `block` and at what is nested in it, in place of what it knew of them.
  void analyze(mlir::Block &block);

  bool isFinite(mlir::Value value) const { return intervalOf(value).has_value(); }
  /// Whether a scalar op in an elementwise op's body has finite derivatives.
  bool hasFiniteSlopes(mlir::Operation *scalar) const;

private:
  /// Empty for a value that may not be finite.
  using Known = std::optional<Interval>;

  Known intervalOf(mlir::Value value) const { return intervals.lookup(value); }
  void note(mlir::Value value, Known known);
  /// `spoilt` has the carries that may stop being finite.
  void openLoop(mlir::Operation *op, const llvm::DenseSet<mlir::Value> &spoilt);
  /// Returns false if it adds one, so that the loop must be looked at again.
  bool closeLoop(mlir::Operation *op, llvm::DenseSet<mlir::Value> &spoilt);
  Known infer(mlir::Operation *op) const;
  Known inferScalar(mlir::Operation *op) const;
  Known inferArm(mlir::Value arm, mlir::Value condition, bool holds) const;

  llvm::DenseMap<mlir::Value, Known> intervals;
};

} // namespace weft
