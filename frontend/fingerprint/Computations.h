#pragma once

#include "frontend/check/Modules.h"
#include "frontend/check/Settings.h"

namespace weft::frontend {

/// The manifest's `computations`, for every entry and task of a model that has no error.
mlir::ArrayAttr describeComputations(mlir::Builder builder, Modules &modules,
                                     const Settings &settings);

/// The settings that `-D` gave, and those whose default values follow from them.
std::set<std::string> findChosenSettings(Modules &modules, const Settings &settings);

} // namespace weft::frontend
