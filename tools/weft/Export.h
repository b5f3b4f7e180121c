#pragma once

#include "frontend/Frontend.h"

namespace weft::tools {

/// Converts the weights folder `folder` into a Hugging Face folder. Returns the exit status.
int exportCheckpoint(frontend::SourceOptions source, const std::string &folder,
                     const std::string &output);

/// Where a checkpoint keeps the parameters of the weights in `folder`. Nothing if the model has
/// faults, which are reported.
std::optional<frontend::CheckpointTensors> layoutOf(frontend::SourceOptions source,
                                                    const std::string &folder);

} // namespace weft::tools
