#pragma once

#include "lowering/Halide/Elements.h"
#include "lowering/Halide/LoopNest.h"

namespace weft::halide {

/// The loops of a sum, inside a position that has the dimensions that remain.
class Terms {
public:
  /// With a `vectorDim`, each step of the loops takes `lanes` terms along it.
  Terms(const Tile &tile, llvm::ArrayRef<DimAttr> dims, const Position &outer,
        DimAttr vectorDim = nullptr, int lanes = 1);
  /// The terms come in turn from `streams` equal parts of the first dimension, if it has those.
  static Terms inStreams(const Tile &tile, llvm::ArrayRef<DimAttr> dims, const Position &outer,
                         int streams);

  Position position;
  /// Undefined if every lane is a term.
  Expr isTerm;

  /// `term`, tied to these loops even if it does not vary along them.
  Expr over(const Expr &term) const;
  /// Innermost first: `inner`, any loop over streams, `aroundStreams`, and the other loops.
  std::vector<Halide::VarOrRVar> loopsAround(std::vector<Halide::VarOrRVar> inner,
                                             llvm::ArrayRef<Var> aroundStreams = {}) const;
  /// Leaves out the innermost loop's terms from `count` on, which may vary with the point.
  void stopAt(const Expr &count);
  /// Unrolls the innermost loop by `factor` if that leaves no tail, or wholly if it is no longer.
  void unroll(Halide::Stage stage, int factor) const;
  /// The same, and with a tail if the call decides the loop's length.
  void unrollAnyLength(const Halide::Stage &stage, int factor) const;

private:
  Halide::RDom loops;
  /// The innermost loop runs over them.
  bool hasStreams = false;
  bool stopsEarly = false;
};

/// Computes a reduction, or a contraction too small for a register tile, into scratch memory.
Storage emitReduction(mlir::Operation *op, const Elements &elements);
/// The same, taking `vectors` of terms or of sums at each step.
Storage emitReduction(mlir::Operation *op, const Elements &elements, LoopNest::Block vectors);

/// Adds the updates into `target`.
void emitScatter(ScatterAddOp scatter, const Storage &target, const Elements &elements);

} // namespace weft::halide
