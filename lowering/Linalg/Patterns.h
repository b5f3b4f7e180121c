#pragma once

#include "lowering/Linalg/Sizes.h"

#include "mlir/Transforms/DialectConversion.h"

namespace weft::exporting {

/// One for each op of prepared IR that computes a tensor.
void populatePatterns(const mlir::TypeConverter &types, const Sizes &sizes,
                      mlir::RewritePatternSet &patterns);

} // namespace weft::exporting
