#pragma once

#include "dialect/IR/WeftTypes.h"

namespace weft {

/// How many primes the language writes after the dimension's name.
int copyOf(DimAttr dim);
DimAttr withCopy(DimAttr dim, int copy);
/// `dim`, primed as often as it takes to differ from all of `taken`.
DimAttr copyApartFrom(DimAttr dim, llvm::ArrayRef<DimAttr> taken);

/// As the language writes them: `seq'` and `[seq, width]`.
std::string sourceName(DimAttr dim);
std::string sourceName(llvm::ArrayRef<DimAttr> dims);

} // namespace weft
