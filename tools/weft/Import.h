#pragma once

#include "frontend/Frontend.h"
#include "runtime/support/Files.h"

namespace weft::tools {

struct ImportRequest {
  /// With no path, the shipped model that fits is taken.
  frontend::SourceOptions source;
  /// A folder, or a name on the hub.
  std::string checkpoint;
  std::string output;
  /// What messages call the output, if not by its name.
  std::string shownAs = {};
  /// For an adapter: the weights that it was trained on, in place of those that it names.
  std::string base = {};
  std::string python;
  runtime::Path cacheFolder;
};

/// Makes a weights folder of a checkpoint of transformers or PEFT. Returns the exit status.
int importCheckpoint(ImportRequest request);

} // namespace weft::tools
