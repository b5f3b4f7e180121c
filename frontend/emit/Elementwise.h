#pragma once

#include "frontend/emit/Emitter.h"

namespace weft::frontend {

/// Applies an operator or a scalar function to every element, at build time if it can.
Value apply(Emitter &emitter, llvm::StringRef name, llvm::ArrayRef<Operand> operands);

/// `ifTrue` where `condition` holds and `ifFalse` elsewhere, over the dimensions of all three.
Tensor select(Emitter &emitter, const Term &condition, const Term &ifTrue, const Term &ifFalse);

/// Reads an operand whose elements must be truth values.
Term readCondition(Emitter &emitter, const Operand &operand);

/// Fails unless one of `shapes` has the dimensions of all the others.
void expectNested(Context &context, llvm::ArrayRef<std::pair<Dims, Range>> shapes);

} // namespace weft::frontend
