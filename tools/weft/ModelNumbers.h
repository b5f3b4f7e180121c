#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <map>
#include <set>
#include <string>

namespace weft::tools {

/// The numbers that a model's forward computation uses, by what for: "epsilon" is added under a
/// root, "base" gives the frequencies of positions, and "heads" attend side by side. A use that the
/// model lacks is absent.
std::map<std::string, std::set<double>> numbersByUse(mlir::ModuleOp module);

} // namespace weft::tools
