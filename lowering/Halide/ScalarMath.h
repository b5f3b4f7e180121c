#pragma once

#include "lowering/Halide/Functions.h"
#include "lowering/Halide/Storage.h"

namespace weft::halide {

Expr constantOf(mlir::TypedAttr value);

/// The functions for which a device may have instructions of its own.
struct Primitives {
  Exponential exp = exponential;
  Real (*maximum)(const Real &, const Real &) = halide::maximum;
  Real (*minimum)(const Real &, const Real &) = halide::minimum;
};

/// The value of an elementwise op's body, given one element of each input.
///
/// Halide assumes that signed integers never overflow, and simplifies indices on that ground. So
/// integers are signed until they may wrap, or are mixed like a hash, and unsigned from then on.
Expr evaluateBody(mlir::Block &body, llvm::ArrayRef<Expr> inputs,
                  const Primitives &primitives = {});

/// An integer that may have become unsigned, as the signed one with the same bits.
Expr asSigned(const Expr &value);

} // namespace weft::halide
