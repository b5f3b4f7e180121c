#pragma once

#include "frontend/emit/Emitter.h"

namespace weft::frontend {

bool sameRange(Context &context, DimAttr first, DimAttr second);

struct Subscript {
  Operand dim, index;
};

/// `source[dim: index, ...]`, which reads 0 out of range if `orZero` and must be in range if not.
Tensor index(Emitter &emitter, const Operand &source, llvm::ArrayRef<Subscript> subscripts,
             bool orZero);

/// How surely `index` holds positions of `dim`. Fails, with `advice`, if it may not.
Proof expectPositions(Context &context, const Term &index, DimAttr dim, llvm::StringRef advice);

/// `index`, counted from the start of `dim` as the IR counts.
mlir::Value fromStart(Emitter &emitter, const Operand &index, DimAttr dim);

} // namespace weft::frontend
