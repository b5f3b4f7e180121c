#pragma once

#include "lowering/Build/Build.h"

namespace weft::tools {

/// The files of `weft build --library`.
class Library {
public:
  /// Refuses an `output` that gives no C name, or whose header would replace a user's own file.
  explicit Library(const Path &output);

  /// Builds the frontend's IR into them.
  void build(mlir::ModuleOp module, BuildOptions options) const;

private:
  /// What the symbols begin with.
  std::string name;
  Path header;
  /// Either may be empty.
  Path shared, archive;
};

} // namespace weft::tools
