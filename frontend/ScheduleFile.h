#pragma once

#include "dialect/Transforms/Rules.h"

namespace weft::frontend {

/// Reads a schedule in `encoding`, which is UTF-8 if empty. Faults of spelling are printed to
/// standard error and give no result. Whether the rules fit a model is for lowering to say.
std::optional<Rules> readSchedule(mlir::MLIRContext &context, const std::string &path,
                                  const std::string &encoding);

} // namespace weft::frontend
