#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace weft::tools {

/// How every header that `describeInC` gives begins.
inline constexpr std::string_view kHeaderMark = "// Written by weft build --library.";

/// With an underscore for each character that a C name cannot have.
std::string asIdentifier(std::string text);

/// The names of the functions of `weft.h`, without their `weft_`.
std::vector<std::string> interfaceFunctions();

/// `weft.h` under the library's `name`, with a function for each entry of the frontend's IR.
std::string describeInC(mlir::ModuleOp module, const std::string &name);

} // namespace weft::tools
