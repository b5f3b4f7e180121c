#pragma once

#include "dialect/IR/Attributes.h"
#include "dialect/IR/OpInterfaces.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "dialect/IR/WeftOps.h.inc"

namespace weft {

/// The per-example dimension of a memory's type, along which its rows lie.
inline DimAttr memoryDim(TensorType type) { return withoutBatch(type.getDims()).front(); }

/// `value` before any renames, which share its memory.
mlir::Value skipRenames(mlir::Value value);

/// What makes a function run again and again, as decode steps. All but the first have few rows.
struct DecodeLoop {
  /// A result that is an argument of the next step.
  struct Feed {
    int32_t result = 0, argument = 0;
  };

  /// The result that ends an example's steps.
  int32_t until = 0;
  llvm::SmallVector<Feed, 2> feeds;

  static std::optional<DecodeLoop> of(mlir::func::FuncOp function);
};

inline bool isDecodeStep(mlir::func::FuncOp function) {
  return DecodeLoop::of(function).has_value();
}

/// Whether what `function` gives for one example may depend on the others of its batch.
bool readsAcrossBatch(mlir::func::FuncOp function);

/// The variable that `term` is, or gathers and renames. Null if the term is a score.
VariableOp variableUsedBy(mlir::Value term);

} // namespace weft
