#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

// The names by which schedules know a model's parts. A stage's name travels in a location.

namespace weft {

/// Such as `Layer.keys.k`. Empty if the location has no name.
llvm::StringRef stageOf(mlir::Location loc);

/// Whether `--find-nan` must see the real result of `producer` before `user` reads it.
bool isCheckedBefore(mlir::Operation *producer, mlir::Operation *user);

/// The spelling of the last function inside `op` that has no finite value for some finite operands,
/// or nothing.
llvm::StringRef partialFunctionIn(mlir::Operation *op);

/// The same place in the source, under another name.
mlir::Location inStage(mlir::Location loc, const llvm::Twine &stage);

/// The same, under its own with `.step` after it.
mlir::Location inDerivedStage(mlir::Location loc, const llvm::Twine &step);

/// While it lives, what is built on behalf of `op` belongs to such a stage of `op`'s.
class DerivedStage {
public:
  DerivedStage(mlir::Operation *op, const llvm::Twine &step);
  DerivedStage(const DerivedStage &) = delete;
  ~DerivedStage() { op->setLoc(original); }

private:
  mlir::Operation *op;
  mlir::Location original;
};

/// Adds `stage` to the `weft.rewritten` of the function that `op` is in.
void noteRewritten(mlir::Operation *op, llvm::StringRef stage);
inline void noteRewritten(mlir::Operation *op) { noteRewritten(op, stageOf(op->getLoc())); }

/// `name` without the numbers that tell apart things of one name: `own.2.table` is `own.table`.
std::string withoutNumbers(llvm::StringRef name);

/// A dimension as a schedule spells it. Those that stand in for one of the model's have its name.
std::string scheduleName(DimAttr dim);

} // namespace weft
