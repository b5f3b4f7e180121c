#pragma once

#include "dialect/IR/OpInterfaces.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "dialect/IR/WeftOps.h.inc"

namespace weft {

/// On a function's argument or result: the name that callers know it by.
inline constexpr llvm::StringLiteral kNameAttr = "weft.name";
/// On an integer argument: the dimension whose positions it holds.
inline constexpr llvm::StringLiteral kRangeAttr = "weft.range";
/// On an argument that the runtime supplies: one of the sources in docs/dialect.md.
inline constexpr llvm::StringLiteral kSourceAttr = "weft.source";
/// An argument of the caller's has the empty source.
inline bool differsBetweenExamples(llvm::StringRef source) {
  return llvm::is_contained({"", "example_key", "members", "places"}, source);
}
/// On a function: the name of the result whose mean over the batch autodiff differentiates.
inline constexpr llvm::StringLiteral kDifferentiateAttr = "weft.differentiate";
/// On a function: the function that must have run since the parameters last changed.
inline constexpr llvm::StringLiteral kPrepareAttr = "weft.prepare";
/// On the module: no kernel computes the reals of two expressions, and the runtime checks each.
inline constexpr llvm::StringLiteral kFindNanAttr = "weft.find_nan";
/// On an integer sum, difference or product in a map: it may pass 32 bits, unlike an index.
inline constexpr llvm::StringLiteral kWrapsAttr = "weft.wraps";
/// On the module: a dictionary of the manifest's keys that the IR itself does not give.
inline constexpr llvm::StringLiteral kInterfaceAttr = "weft.interface";

/// The per-example dimension of a memory's type, along which its rows lie.
inline DimAttr memoryDim(TensorType type) { return withoutBatch(type.getDims()).front(); }

/// `value` before any renames, which share its memory.
mlir::Value skipRenames(mlir::Value value);

/// The variable that `term` is, or gathers and renames. Null if the term is a score.
VariableOp variableUsedBy(mlir::Value term);

} // namespace weft
