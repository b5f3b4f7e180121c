#pragma once

#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/NominalSizes.h"

namespace weft {

/// The cheapest tree of pairwise contractions for a contraction of many factors.
class ProductTree {
public:
  /// The exact search takes 3^n steps. Past this many factors, the cheapest pairs go first.
  static constexpr size_t kMaxExactFactors = 8;

  /// It keeps the order of sums that `origin` asks for, if any, as far as a tree can.
  ProductTree(mlir::ValueRange factors, llvm::ArrayRef<DimAttr> result, const NominalSizes &sizes,
              mlir::Operation *origin = nullptr);

  bool keepsOrder() const;
  /// The dimensions that its contractions sum, in the order that they are built.
  Dims sumOrder() const;

  /// The number of multiplications.
  double getCost() const { return cost; }

  mlir::Value build(TensorBuilder &t) const;

  /// For a scalar result: its derivative by one factor, in that factor's layout. It is the same
  /// tree hung from another leaf, so the derivatives by all factors share their contractions.
  mlir::Value buildDerivative(TensorBuilder &t, size_t factor) const;

private:
  static constexpr size_t kNone = SIZE_MAX;

  /// The factors come first, and the root last.
  struct Node {
    Dims dims;
    size_t left = kNone, right = kNone, parent = kNone;
  };

  /// Whether a contraction sums a dimension while one that should come first is still `kept`.
  bool breaksOrder(llvm::ArrayRef<DimAttr> left, llvm::ArrayRef<DimAttr> right,
                   llvm::ArrayRef<DimAttr> kept) const;
  size_t join(size_t left, size_t right, llvm::ArrayRef<DimAttr> dims);
  double costOfProduct(llvm::ArrayRef<DimAttr> left, llvm::ArrayRef<DimAttr> right) const;
  Dims neededDims(llvm::ArrayRef<size_t> open, llvm::function_ref<bool(size_t)> chosen) const;
  void joinCheapestPair(llvm::SmallVector<size_t> &open);
  void joinExactly(llvm::ArrayRef<size_t> open);
  mlir::Value buildInside(TensorBuilder &t, size_t node, llvm::ArrayRef<DimAttr> dims) const;
  mlir::Value buildOutside(TensorBuilder &t, size_t node, llvm::ArrayRef<DimAttr> dims) const;

  llvm::SmallVector<mlir::Value> factors;
  Dims result;
  /// The per-example dimensions that some factor's vectors run along.
  Dims ragged;
  const NominalSizes *sizes;
  mlir::ArrayAttr order;
  std::vector<Node> nodes;
  double cost = 0;
};

} // namespace weft
