#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// Typical sizes, for comparing costs before the real ones are known.
class NominalSizes {
public:
  /// `given` has the sizes that are known better, by name.
  explicit NominalSizes(mlir::ModuleOp module, const std::map<std::string, int32_t> &given = {});

  double of(DimAttr dim) const;
  /// The number of elements of a tensor over `dims`.
  double volume(llvm::ArrayRef<DimAttr> dims) const;

private:
  llvm::StringMap<double> byFormula;
};

} // namespace weft
