#pragma once

#include "frontend/Frontend.h"

namespace weft::tools {

/// Converts the weights folder `folder` into a Hugging Face folder. Returns the exit status.
int exportCheckpoint(frontend::SourceOptions source, const std::string &folder,
                     const std::string &output);

} // namespace weft::tools
