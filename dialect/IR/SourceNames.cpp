#include "dialect/IR/SourceNames.h"

#include "llvm/ADT/StringExtras.h"

namespace weft {

int copyOf(DimAttr dim) {
  int copy = 0;
  llvm::to_integer(dim.getName().split('$').second, copy);
  return copy;
}

DimAttr withCopy(DimAttr dim, int copy) {
  std::string suffix = copy == 0 ? "" : "$" + std::to_string(copy);
  return DimAttr::get(dim.getContext(), dim.getBaseName().str() + suffix, dim.getSize());
}

DimAttr copyApartFrom(DimAttr dim, llvm::ArrayRef<DimAttr> taken) {
  while (llvm::is_contained(taken, dim))
    dim = withCopy(dim, copyOf(dim) + 1);
  return dim;
}

std::string sourceName(DimAttr dim) {
  return dim.getBaseName().split('.').first.str() + std::string(copyOf(dim), '\'');
}

std::string sourceName(llvm::ArrayRef<DimAttr> dims) {
  return "[" +
         llvm::join(llvm::map_range(dims, [](DimAttr dim) { return sourceName(dim); }), ", ") + "]";
}

} // namespace weft
