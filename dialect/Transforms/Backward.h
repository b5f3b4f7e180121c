#pragma once

#include "llvm/ADT/StringRef.h"

namespace weft {

/// A backward pass takes the gradient by each real result, under this and the result's name.
inline constexpr llvm::StringLiteral kSeedPrefix = "gradient/";

} // namespace weft
