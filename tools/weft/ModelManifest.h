#pragma once

#include "dialect/Manifest/Manifest.h"
#include "runtime/Manifest.h"
#include "runtime/support/Json.h"

#include "llvm/Support/FormatVariadic.h"

namespace weft::tools {

/// What the runtime would know of `module`.
inline runtime::Manifest manifestOf(mlir::ModuleOp module) {
  std::string json = llvm::formatv("{0}", llvm::json::Value(describeProgram(module)));
  return runtime::parseManifest(runtime::Json::parse(json));
}

} // namespace weft::tools
