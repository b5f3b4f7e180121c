#pragma once

#include "lowering/Gpu/View.h"
#include "lowering/Schedule/BlockSchedule.h"
#include "lowering/Schedule/Stream.h"
#include "lowering/Target.h"

namespace weft::gpu {

/// A contraction whose operands a block holds whole, and whose sums stay in registers.
struct Matmul {
  mlir::Value lhs, rhs;
  Dims rows, columns, terms;
};

/// Where a streamed kernel keeps its tensors. What has the form of a matrix is in registers if it
/// can be, and the rest is computed as in any other kernel.
class StreamLayout {
public:
  /// Unless it `holdsOperands`, every matmul takes its operands piece by piece.
  StreamLayout(const Stream &stream, Tile tile, BlockSchedule schedule, bool holdsOperands)
      : stream(stream), tile(std::move(tile)), schedule(schedule), holdsOperands(holdsOperands) {}

  /// The most positions that a step has in `dims`. It is 0 if only a call knows.
  int64_t capacityOf(llvm::ArrayRef<DimAttr> dims) const;
  /// Without those of which a tile has one position.
  Dims axesOf(llvm::ArrayRef<DimAttr> dims) const;
  /// The rows and then the columns by which `value` can be dealt out as `Fragments`, or nothing.
  Dims frameOf(mlir::Value value) const;
  Dims frameOfScores() const { return {stream.rows, stream.dim}; }

  std::optional<Matmul> matmulOf(mlir::Operation *op) const;
  /// Whether `op` reduces the rows of scores, perhaps into a few sums for each.
  bool reducesRows(mlir::Operation *op) const;

  /// Otherwise it is computed where it is read.
  bool isStored(mlir::Value value) const;
  bool isInRegisters(mlir::Value value) const;

  /// How many words at the start of shared memory the ops of `body` use in passing.
  int passingWords(mlir::Block &body, Precision precision) const;

  const Stream &stream;

private:
  bool isLooped(DimAttr dim) const;
  Dims frameOf(llvm::ArrayRef<DimAttr> dims) const;

  Tile tile;
  BlockSchedule schedule;
  bool holdsOperands;
};

} // namespace weft::gpu
