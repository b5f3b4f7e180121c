#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// What a schedule asks of one op, ahead of packing and fusion. Without a hint, the passes choose.
struct Hints {
  /// `Store`: its readers run in other kernels, and read it from memory. `Recompute`, of an
  /// elementwise op or a gather: each kernel that reads it element by element computes it again.
  KeepHint keep = KeepHint::Auto;
  /// Of a matmul: `Maps` joins only its epilogue to it, `Rows` also what reduces its rows, and
  /// `Input` also what computes its LHS.
  FuseHint fuse = FuseHint::Auto;
  /// Of a matmul: its RHS is packed `Ahead`, by a kernel of its own, or in each `Tile`.
  PackHint pack = PackHint::Auto;
  /// Of a matmul: the columns of a panel, if not 0.
  int64_t panel = 0;
  /// The order of its result's dimensions is the schedule's.
  bool layout = false;
  /// Of an elementwise op or a gather: its kernel keeps it in `Scratch` memory, or computes it
  /// `Inline`.
  PlaceHint place = PlaceHint::Auto;
  /// Of an attention kernel: it computes all its keys, even those that its mask hides.
  bool allKeys = false;
  /// The backward pass runs its kernel again, and does not keep the results.
  bool again = false;

  static Hints of(mlir::Operation *op);
  void applyTo(mlir::Operation *op) const;

  /// Without those that have had all their effect once kernels are scheduled.
  Hints afterFusion() const { return {.place = place}; }

  bool operator==(const Hints &) const = default;
};

template <typename Field>
void setHint(mlir::Operation *op, Field Hints::*field, Field value) {
  Hints hints = Hints::of(op);
  hints.*field = value;
  hints.applyTo(op);
}

} // namespace weft
