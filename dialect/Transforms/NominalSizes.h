#pragma once

#include "dialect/IR/WeftOps.h"

#include "llvm/ADT/StringSet.h"

namespace weft {

/// Typical sizes, for comparing costs before the real ones are known.
class NominalSizes {
public:
  /// `given` has the sizes that are known better, by name.
  explicit NominalSizes(mlir::ModuleOp module, const std::map<std::string, int32_t> &given = {});

  double of(DimAttr dim) const;
  /// The number of elements of a tensor over `dims`.
  double volume(llvm::ArrayRef<DimAttr> dims) const;
  /// Whether `dim` has no positions at the given sizes. `of` gives it one.
  bool isEmpty(DimAttr dim) const { return empty.contains(dim.getBaseName()); }

private:
  /// The least of the bounds of `op`, which has some.
  double leastBound(DimOp op, bool countsEmpty) const;

  llvm::StringSet<> empty;
  llvm::StringMap<double> byFormula;
};

} // namespace weft
