#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// What the tensors of a block are at the positions where some of them are 0. The block's
/// arguments are trusted to be finite.
class Zeros {
public:
  Zeros(mlir::Block &block, llvm::ArrayRef<mlir::Value> zeros);

  /// For a sum: whether its terms at those positions are.
  bool isZero(mlir::Value tensor) const { return of(tensor).number == 0; }
  /// The tensor whose elements `tensor` has there, which may be itself.
  mlir::Value sourceOf(mlir::Value tensor) const { return of(tensor).source; }

private:
  enum class Sign : uint8_t { Any, NotNegative, Positive };

  struct Known {
    std::optional<double> number = {};
    mlir::Value source = {};
    Sign sign = Sign::Any;
    bool isFinite = true;
  };

  static Known exactly(double number);
  static Known ofScalar(mlir::Operation *op, llvm::ArrayRef<Known> x);
  static std::optional<Known> simplified(mlir::Operation *op, llvm::ArrayRef<Known> x);
  Known ofTensor(mlir::Operation *op);
  Known of(mlir::Value value) const;

  llvm::DenseMap<mlir::Value, Known> known;
};

} // namespace weft
