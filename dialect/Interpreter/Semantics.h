#pragma once

#include "dialect/IR/WeftOps.h"
#include "dialect/Interpreter/Example.h"

/// What each op means for one example.
namespace weft::interpreter {

/// The example's part of an operand or a result of the op being computed.
using Views = llvm::function_ref<View(mlir::Value)>;

/// What the elements of `op`'s results must hold before the first example is computed.
double initialElement(mlir::Operation *op);

/// Writes a pure op's results. One that combines examples accumulates into their shared slice.
void compute(mlir::Operation *op, const Example &example, Views views);

/// The rows of `memory`, of type `type`, once `op` has appended `rows` to it.
Elements remember(RememberOp op, const Example &example, Elements memory, TensorType type,
                  const View &rows);

} // namespace weft::interpreter
