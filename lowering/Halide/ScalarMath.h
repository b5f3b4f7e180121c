#pragma once

#include "lowering/Halide/Storage.h"

namespace weft::halide {

Expr constantOf(mlir::TypedAttr value);

/// For a target that has no instruction for it.
Expr exponential(const Expr &x);
using Exponential = Expr (*)(const Expr &);

/// The value of a map's body, given one element of each input.
///
/// Halide assumes that signed integers never overflow, and simplifies indices on that ground. So
/// integers are signed until they are mixed like a hash, and unsigned from then on.
Expr evaluateBody(mlir::Block &body, llvm::ArrayRef<Expr> inputs, Exponential exp = exponential);

/// An integer that may have become unsigned, as the signed one with the same bits.
Expr asSigned(const Expr &value);

/// A select that Halide does not take for a reason to skip a stage. Version 21 fails in that
/// analysis when two selects share a condition that reads memory.
Halide::Expr choose(const Halide::Expr &condition, const Halide::Expr &ifTrue,
                    const Halide::Expr &ifFalse);

} // namespace weft::halide
