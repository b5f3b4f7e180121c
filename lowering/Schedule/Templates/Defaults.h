#pragma once

#include "lowering/Schedule/Templates/Syntax.h"

#include "mlir/IR/BuiltinOps.h"

namespace weft::templates {

/// Weft's own, as one file.
std::string defaultText();

/// Those, with the ones of the module's `weft.templates` in their place. Throws `Fault`.
Templates templatesOf(mlir::ModuleOp module);

} // namespace weft::templates
