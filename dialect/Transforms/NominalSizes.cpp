#include "dialect/Transforms/NominalSizes.h"

#include "dialect/IR/SizeFormula.h"

namespace weft {

constexpr double kBatchSize = 16, kPerExampleSize = 128, kLearnedSize = 256;

NominalSizes::NominalSizes(mlir::ModuleOp module, const std::map<std::string, int32_t> &given) {
  for (const auto &[name, size] : given)
    byFormula[name] = size;
  for (DimOp op : module.getOps<DimOp>()) {
    llvm::SmallVector<double> bounds;
    for (const LinearSize &linear : linearSizes(op)) {
      auto bound = static_cast<double>(linear.constant);
      for (auto [factor, source] : llvm::zip_equal(linear.factors, sourcesOf(op)))
        bound += static_cast<double>(factor) * of(source);
      bounds.push_back(bound / static_cast<double>(linear.divisor));
    }
    if (!bounds.empty())
      byFormula.try_emplace(op.getDim().getName(), std::max(1.0, *llvm::min_element(bounds)));
  }
}

double NominalSizes::of(DimAttr dim) const {
  if (dim.isStatic())
    return static_cast<double>(dim.getSize());
  if (auto found = byFormula.find(dim.getBaseName()); found != byFormula.end())
    return found->second;
  if (dim.isBatch())
    return kBatchSize;
  return dim.isLearned() ? kLearnedSize : kPerExampleSize;
}

double NominalSizes::volume(llvm::ArrayRef<DimAttr> dims) const {
  double product = 1;
  for (DimAttr dim : dims)
    product *= of(dim);
  return product;
}

} // namespace weft
