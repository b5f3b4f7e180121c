#pragma once

#include "dialect/Interfaces/Finiteness.h"

// What `GradientOpInterface` and `RegionGradientOpInterface` work with.

namespace weft {

/// A value, and the gradient of the objective by it.
struct Cotangent {
  mlir::Value primal;
  mlir::Value gradient;
  /// Every use of the value may hide some of its elements, whose gradient is then 0.
  bool isHidden = false;
};

/// Reverse-mode differentiation of one block.
class BackwardPass {
public:
  /// Hears of each source as soon as its gradient is complete, and not at all if that is zero.
  using Finish = llvm::function_ref<void(Cotangent)>;

  /// It builds where `builder` stands. What it builds for an op is in that op's stage with `.step`
  /// after it, and the parameter's name if it is for one.
  BackwardPass(mlir::OpBuilder &builder, mlir::ValueRange sources, Finish finish,
               llvm::StringRef step, Finiteness &finiteness)
      : builder(builder), sources(llvm::from_range, sources), finish(finish), step(step),
        finiteness(finiteness) {}

  /// A pass for the body of an op that this one has reached.
  BackwardPass nest(mlir::OpBuilder &inner, mlir::ValueRange inputs, Finish keep) const {
    return {inner, inputs, keep, "grad", finiteness};
  }

  /// Fails, with an error, at an op that has no gradient.
  mlir::LogicalResult run(mlir::Block &block, llvm::ArrayRef<Cotangent> seeds);

  /// Whether `value` varies with the sources and reaches a seed.
  bool isActive(mlir::Value value) const { return sums.contains(value); }
  /// Of a value whose users have all been visited. The gradient is null if it is zero.
  Cotangent cotangentOf(mlir::Value value) const;
  /// Takes one term of a gradient, which is null for zero.
  void receive(const Cotangent &term, mlir::Location loc);

  /// Whether `factor` may have something that is not finite where only zeros of `by` meet it.
  bool needsGuard(mlir::Value factor, const Cotangent &by) const {
    return by.isHidden && !finiteness.isFinite(factor);
  }

  /// If the average that `weights` weigh is at hand, their gradient needs no sum along a row.
  void setAverage(mlir::Operation *weights, Cotangent average) { averages[weights] = average; }
  const Cotangent *findAverage(mlir::Operation *weights) const;

  mlir::OpBuilder &getBuilder() const { return builder; }
  llvm::StringRef getStep() const { return step; }
  const Finiteness &getFiniteness() const { return finiteness; }

private:
  /// The gradient of an active value.
  struct Sum {
    unsigned awaited = 0;
    llvm::SmallVector<mlir::Value, 1> terms;
    bool isHidden = true;
  };

  /// Returns the ops with an active result, last first, and counts the terms of every gradient.
  llvm::SmallVector<mlir::Operation *> findActiveOps(mlir::Block &block,
                                                     llvm::ArrayRef<Cotangent> seeds);
  std::string stepFor(mlir::Value operand) const;
  mlir::LogicalResult visit(mlir::Operation *op);

  mlir::OpBuilder &builder;
  llvm::DenseSet<mlir::Value> sources;
  Finish finish;
  llvm::StringRef step;
  Finiteness &finiteness;
  llvm::DenseMap<mlir::Value, Sum> sums;
  llvm::DenseMap<mlir::Operation *, Cotangent> averages;
};

/// Builds, where `builder` stands, the gradients by `sources` of the ops of `block` before it.
mlir::LogicalResult buildBackwardPass(mlir::OpBuilder &builder, mlir::Block &block,
                                      mlir::ValueRange sources, llvm::ArrayRef<Cotangent> seeds,
                                      BackwardPass::Finish finish, llvm::StringRef step = "grad");

} // namespace weft
