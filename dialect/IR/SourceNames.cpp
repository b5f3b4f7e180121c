#include "dialect/IR/SourceNames.h"

#include "llvm/ADT/StringExtras.h"

namespace weft {

int copyOf(DimAttr dim) {
  int copy = 0;
  llvm::to_integer(dim.getName().split('$').second, copy);
  return copy;
}

std::string sourceName(DimAttr dim) {
  return dim.getBaseName().split('.').first.str() + std::string(copyOf(dim), '\'');
}

std::string sourceName(llvm::ArrayRef<DimAttr> dims) {
  return "[" +
         llvm::join(llvm::map_range(dims, [](DimAttr dim) { return sourceName(dim); }), ", ") + "]";
}

} // namespace weft
