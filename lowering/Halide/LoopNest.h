#pragma once

#include "lowering/Halide/Storage.h"

namespace weft::halide {

/// The loops that write one tile of a tensor, a block of vectors at a time.
class LoopNest {
public:
  struct Block {
    /// Null for scalar code.
    DimAttr vectorDim;
    int lanes = 1;
    DimAttr rowDim;
    int rows = 1;
    /// The rows are stored together, not in a loop.
    bool unrolled = false;
    /// The loop over blocks of rows is inside that over blocks of lanes.
    bool rowsFirst = false;
    /// If not null, a block of rows runs on into the next position of this dimension.
    DimAttr outerRowDim = {};
  };

  /// The block for elementwise work on `dims`, of up to `vectors` vectors.
  static Block plainBlock(const Tile &tile, llvm::ArrayRef<DimAttr> dims, int vectors = 1);

  /// `dims` are outermost first. `buffer` is what the nest will write.
  LoopNest(const Tile &tile, llvm::ArrayRef<DimAttr> dims, Block block, Func buffer);

  Position position;
  /// The coordinate of the block's row, which unlike that of `position` may pass the tile's last.
  Expr overrunningRow;

  const Block &getBlock() const { return block; }
  /// A function of these has a value at every point of the nest.
  const std::vector<Var> &getVars() const { return vars; }
  Var row() const { return vars[1]; }
  Var blockOfLanes() const { return vars[block.rowsFirst ? 3 : 2]; }
  Var blockOfRows() const { return vars[block.rowsFirst ? 2 : 3]; }
  /// Of the loop over one of the nest's variables.
  Expr turnsOf(const Var &var) const;

  /// Computes a function of the nest's variables once for each block, `lanes` wide.
  void computePerBlock(Func func, int lanes) const;

  /// Computes a function as seldom as will do for each block of rows.
  void computePerRows(Func func) const { func.compute_at(buffer, loops[block.rowsFirst ? 2 : 3]); }

  enum class Mode : uint8_t { Assign, Accumulate };
  /// Writes `values`, several of which make a tuple, at `offset`, wherever `wanted` holds.
  void store(const Storage &storage, const Expr &offset, const std::vector<Expr> &values, Mode mode,
             Expr wanted = Expr());
  /// The same for a nest without lanes or rows, in a statement that has all of `value`.
  void storeAlone(const Storage &storage, const Expr &offset, const Expr &value);

private:
  void placeRows(const Tile &tile, const Expr &rows);
  void addLoop(const Expr &extent);
  void confine(Func func, const Halide::RVar &level, int lanes, int rows) const;
  Expr atLoops(const Expr &expr) const;

  Block block;
  Func buffer;
  std::vector<Var> vars;
  Halide::Region extents;
  Halide::RDom loops;
  Expr laneIsInside, rowIsInside;
};

/// Shares the repeated parts of an expression, which Halide would otherwise walk as a tree.
inline Expr shared(const Expr &expr) {
  return Halide::Internal::common_subexpression_elimination(expr);
}

} // namespace weft::halide
