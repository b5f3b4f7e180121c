#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <optional>

namespace weft {

/// A sum over tiles can be split among several threads (split-K) if it is no larger than this.
inline constexpr int64_t kLargestPartElements = 1 << 16;

/// Whether an elementwise op or a gather of reals is compared with a maximum or a minimum, as in an
/// argmax or a maximum's gradient. It must then be computed only once: a second time it might round
/// otherwise, and no element would be the extreme.
bool isComparedWithItsExtreme(mlir::Operation *op);

/// The number of elements, taking a typical size for each dimension that has none yet.
int64_t nominalElements(llvm::ArrayRef<DimAttr> dims);

/// Whether `op` is inside an attention kernel, which is never taken apart.
bool isInAttention(mlir::Operation *op);

/// Whether `op` gathers overlapping windows, such as a convolution's patches.
bool gathersWindows(mlir::Operation *op);

/// Whether `op`, in a kernel, gathers from one of its inputs at affine positions that are in range.
/// Reading an element of it then costs no more than reading one in memory.
bool isView(mlir::Operation *op);

/// Whether some ops can treat the whole batch as the rows of one matrix, or must go example by
/// example.
class RowLayout {
public:
  void add(mlir::Operation *op);
  void add(const RowLayout &other);

  bool isPerExample() const { return perExample; }
  /// Unless per example: the dimension that runs through all examples. It is `batch` itself when
  /// there is no per-example dimension, and null when nothing is batched.
  DimAttr getRows() const { return rows; }

  static RowLayout of(KernelOp kernel);

private:
  void add(TensorType type);
  void addRows(DimAttr dim);

  DimAttr rows;
  bool perExample = false;
};

/// A matmul, which is a contraction that is worth a register tile:
/// `result[row, column] += tall[row, k] * wide[k, column]`, inside loops over any other dimensions.
/// `tall` is the LHS, and `wide` the RHS.
struct Product {
  mlir::OpOperand *tall = nullptr;
  mlir::OpOperand *wide = nullptr;
  /// Null if `tall` keeps no dimension of its own.
  DimAttr row;
  DimAttr column;
  Dims summed;

  static std::optional<Product> match(mlir::Operation *op);
  static std::optional<Product> lastIn(mlir::Block &body);

  bool sumsOverBatch() const { return !summed.empty() && summed.front().isBatch(); }
  /// Whether it multiplies bytes: activations in blocks, by quantised weights.
  bool isInteger() const;
  /// Whether `wide` is too large, and too seldom read, to be packed ahead of the matmul.
  bool packsInEachTile() const;
  /// Whether its sum is so long that the cache should hold only one K block at a time.
  bool isDeep() const;
  /// The columns of a panel, of at most `vectors` vectors.
  int64_t panelWidth(int64_t lanes, int64_t vectors) const;
  /// The type of `wide` when packed. Weights stay as narrow as they are, unless they become
  /// `pairs`.
  TensorType packedType(int64_t width, bool pairs) const;
};

} // namespace weft
