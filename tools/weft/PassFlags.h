#pragma once

#include "lowering/Build/Build.h"
#include "lowering/Build/ExtraPasses.h"

namespace weft::tools {

struct PassFlags {
  /// Paths of shared libraries.
  std::vector<std::string> plugins;
  /// Each is `POINT=PIPELINE`.
  std::vector<std::string> pipelines;
};

/// Lets flags name the compiler's own passes.
void registerPasses();

/// Loads the plug-ins, and refuses a pipeline that cannot be parsed. Once in a process.
std::vector<ExtraPasses> loadExtraPasses(const PassFlags &flags);

/// Refuses a point that `module` will not pass. With no targets, it goes as far as `prepared`.
void attachExtraPasses(mlir::ModuleOp module, llvm::ArrayRef<ExtraPasses> all,
                       const BuildOptions &options);

} // namespace weft::tools
