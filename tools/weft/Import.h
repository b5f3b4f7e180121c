#pragma once

#include "frontend/Frontend.h"

namespace weft::tools {

/// Converts a Hugging Face checkpoint, a folder or a name on the hub, into a weights folder.
/// Returns the exit status.
int importCheckpoint(const frontend::SourceOptions &source, const std::string &checkpoint,
                     const std::string &output, const std::string &python);

} // namespace weft::tools
