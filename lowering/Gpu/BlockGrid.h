#pragma once

#include "lowering/Gpu/Threads.h"
#include "lowering/Schedule/BlockSchedule.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace weft::gpu {

/// Finds the tiles that a block computes. `runtime/gpu/Routine.h` has the other half of this
/// agreement: the order of the arguments, and of the tasks.
class BlockGrid {
public:
  BlockGrid(mlir::func::FuncOp routine, Code &code, Tile &tile);

  /// Calls `body` in loops over the tiles of a task, with `tile` and `operands` set.
  void forTilesOf(const Expr &task, llvm::function_ref<void()> body);
  /// Whether a task may have more than one tile.
  bool repeats() const;
  /// An argument after all that there are.
  Expr addScalar(const std::string &name);

  std::vector<Halide::Internal::DeviceArgument> arguments;
  Expr tasks, blocks, workspaceOfBlock;
  /// The arguments, then the results.
  std::vector<View> operands;
  Team owners;

private:
  void addBuffer(const std::string &name, Halide::Type type, bool written);
  bool isInOrder(DimAttr dim) const;
  void forTilesOfExample(const Expr &example, llvm::function_ref<void()> body);
  /// The partial sums of split-K share out the first of them.
  void forTilesInOrder(llvm::ArrayRef<Tiling> tilings, bool inParts,
                       llvm::function_ref<void()> body);
  void bindSizes(const Expr &example);
  void bindOperands(const Expr &example);
  void narrow(Tiling tiling, const Expr &index);

  mlir::func::FuncOp routine;
  Code &code;
  Tile &tile;
  Schedule schedule;
  std::vector<TensorType> types;
  /// Empty unless the compiled kernel is called for each example.
  llvm::ArrayRef<bool> batched;
  bool examplesInOrder = false;
  std::vector<Expr> sizes, starts, tileCounts, tileIndices;
  Expr examples, part;
};

} // namespace weft::gpu
