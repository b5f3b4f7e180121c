#pragma once

#include "lowering/Build/Build.h"
#include "runtime/native/LinkedModel.h"
#include "runtime/session/Session.h"

namespace weft::tools {

/// Compiles a model for this machine as a shared object, through the cache.
Path buildLoadable(mlir::ModuleOp module, BuildOptions options);

/// Such a model, running in this process. It has threads, so nothing may be built while it lives.
class LoadedProgram {
public:
  LoadedProgram(const Path &object, unsigned threads);

  /// The position of a function in the manifest.
  int find(const std::string &function) const;

  runtime::LinkedModel model;
  runtime::Session session;
};

} // namespace weft::tools
