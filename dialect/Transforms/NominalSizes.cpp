#include "dialect/Transforms/NominalSizes.h"

#include "dialect/IR/SizeFormula.h"

namespace weft {

constexpr double kBatchSize = 16, kPerExampleSize = 128, kLearnedSize = 256;

NominalSizes::NominalSizes(mlir::ModuleOp module, const std::map<std::string, int32_t> &given) {
  for (const auto &[name, size] : given)
    byFormula[name] = size;
  for (DimOp op : module.getOps<DimOp>()) {
    llvm::StringRef name = op.getDim().getName();
    if (linearSizes(op).empty() || byFormula.contains(name))
      continue;
    if (leastBound(op, /*countsEmpty=*/false) <= 0)
      empty.insert(name);
    byFormula[name] = std::max(1.0, leastBound(op, /*countsEmpty=*/true));
  }
}

double NominalSizes::leastBound(DimOp op, bool countsEmpty) const {
  double least = std::numeric_limits<double>::infinity();
  for (const LinearSize &linear : linearSizes(op)) {
    auto bound = static_cast<double>(linear.constant);
    for (auto [factor, source] : llvm::zip_equal(linear.factors, sourcesOf(op)))
      bound += countsEmpty || !isEmpty(source) ? static_cast<double>(factor) * of(source) : 0;
    least = std::min(least, bound / static_cast<double>(linear.divisor));
  }
  return least;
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
