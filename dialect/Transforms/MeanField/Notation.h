#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft::meanfield {

/// An expression as the language writes it.
struct Phrase {
  /// Of operators, weakest first.
  enum class Strength : uint8_t { Or, And, Not, Comparison, Sum, Product, Negation, Whole };

  std::string text;
  Strength strength = Strength::Whole;
};

bool hasNotation(mlir::Operation *op);
/// `in` has a phrase for each operand.
Phrase phraseOf(mlir::Operation *op, llvm::ArrayRef<Phrase> in);

} // namespace weft::meanfield
