#pragma once

#include <Halide.h>

namespace weft::halide {

/// A dense vector that lowered code loads from one of the compiled kernel's operands, or stores to
/// one.
struct Access {
  std::string buffer;
  /// The index of its first element, with no variable that the statement itself binds by a `let`.
  Halide::Expr first;
  int lanes = 0, elementBytes = 0;
  /// Around it, outermost first: the loops outside a register tile's sum, and those of that sum.
  std::vector<const Halide::Internal::For *> loops, termLoops;

  bool variesWith(const Halide::Internal::For *loop) const;
  /// Whether `first` can be computed ahead of the statement, for any iteration of its loops.
  bool isPredictable() const;
  /// `first` in the first iteration of all its loops.
  Halide::Expr start() const;
};

std::vector<Access> listAccesses(const Halide::Internal::Stmt &statement);

/// Whether `statement` is the stage that sums a register tile.
bool isRegisterSum(const Halide::Internal::Stmt &statement);

} // namespace weft::halide
