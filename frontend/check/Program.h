#pragma once

#include "frontend/check/Evaluator.h"

namespace weft::frontend {

/// Emits the functions of a model whose declarations have run, with its dimensions, its globals and
/// the `weft.interface` that describes them.
/// If `only` has names, other entries and tasks are left out.
void emitProgram(Evaluator &evaluator, const Module &main, const SourceOptions &options);

/// Emits the functions of a task, and gives its entry in the manifest.
mlir::DictionaryAttr emitTask(Evaluator &evaluator, const Stmt &task, Scope &file);

/// Adds an input of the given type to the function that is being emitted.
Tensor addInput(Evaluator &evaluator, const Slot &slot, Scope &scope);
/// Once all `inputs` are added, refuses one with a dimension that none of them sizes.
void expectSizedInputs(Evaluator &evaluator, llvm::ArrayRef<Slot> inputs, Scope &scope);

} // namespace weft::frontend
