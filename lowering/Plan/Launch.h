#pragma once

#include "lowering/Schedule/Schedule.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringMap.h"

namespace weft {

/// A compiled kernel, with nothing left of the model in it: no batch, names or places. Kernels that
/// compute the same thing, in any layer or function, share one.
///
/// Its code takes what the runtime has listed, if anything, then the sizes, then the first position
/// of the tile in each tiled dimension, then a flat buffer for each argument and result.
struct Routine {
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  /// Made from a hash of the function.
  std::string name;
  /// The first kernel that needed it.
  mlir::Location origin;
};

/// The dimensions of a compiled kernel that are not in `kSizesAttr`.
Dims fixedDims(mlir::func::FuncOp routine);

class RoutineSet {
public:
  /// Returns the index of the compiled kernel that equals `function`.
  size_t intern(mlir::OwningOpRef<mlir::func::FuncOp> function, mlir::Location origin);
  llvm::ArrayRef<Routine> getRoutines() const { return routines; }

private:
  std::vector<Routine> routines;
  llvm::StringMap<size_t> indices;
};

/// How the runtime calls a compiled kernel for each tile.
struct Launch {
  struct Axis {
    Tiling tiling;
    bool inOrder = false;
  };
  struct Operand {
    TensorType type;
    bool accumulates = false;
    /// The buffer holds one copy of the tensor for each partial sum of split-K.
    bool inParts = false;
    /// It accumulates onto what an earlier kernel wrote, and not onto zeros.
    bool continues = false;
  };

  size_t routine = 0;
  /// Otherwise a per-example dimension stands for the rows of all examples.
  bool perExample = false;
  Dims sizes;
  llvm::SmallVector<Axis> axes;
  llvm::SmallVector<Tiling> outer = {};
  int64_t parts = 1;
  int64_t prefetchKib = 0;
  /// As `weft.when`.
  DimAttr when = {};
  ListingAttr listing = {};
  /// Inputs, then results.
  llvm::SmallVector<Operand> operands;
  /// Each has an element for every term of one dot, or of one reduction with a register tile.
  llvm::SmallVector<TensorType> products;

  /// Makes the `host.launch`.
  mlir::Operation *build(mlir::OpBuilder &builder, mlir::Location loc, llvm::StringRef name,
                         llvm::StringRef origin, mlir::ValueRange inputs,
                         mlir::ValueRange outputs) const;
};

/// `result` is one of a kernel.
Launch::Operand describeResult(mlir::OpResult result);

Launch outlineKernel(KernelOp kernel, RoutineSet &routines);

/// Adds up the partial sums that split-K leaves of a result of `kernel`.
Launch mergeParts(TensorType type, KernelOp kernel, RoutineSet &routines);

} // namespace weft
