#pragma once

#include "dialect/IR/WeftTypes.h"

#include "mlir/IR/Location.h"

#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

namespace weft::interpreter {

/// One example's elements, row-major. A double holds every i32 exactly, and an i1 is 0 or 1.
using Elements = std::vector<double>;

/// One slice for each example, or a single one that all examples share.
struct Tensor {
  std::vector<Elements> slices;

  Elements &slice(int example) { return slices[slices.size() == 1 ? 0 : example]; }
};

using TensorRef = std::shared_ptr<Tensor>;

/// The sizes of one call.
struct Sizes {
  int examples = 1;
  /// Asked only about learned and per-example dimensions.
  std::function<int64_t(DimAttr dim, int example)> dynamic;
  /// Gives a subset its size in each example, which `dynamic` then answers with.
  std::function<void(DimAttr dim, llvm::ArrayRef<int32_t> sizes)> setComputed = {};

  int64_t of(DimAttr dim, int example) const;
  /// The number of elements that one example has over `dims`, `batch` aside.
  int64_t count(llvm::ArrayRef<DimAttr> dims, int example) const;
  TensorRef fill(TensorType type, double value) const;
};

/// Well-formed IR that has no value for these inputs, such as a gather out of range.
class EvaluationError : public std::runtime_error {
public:
  EvaluationError(mlir::Location loc, const std::string &message)
      : std::runtime_error(message), loc(loc) {}

  mlir::Location loc;
};

} // namespace weft::interpreter
