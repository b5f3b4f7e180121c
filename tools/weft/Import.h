#pragma once

#include "frontend/Frontend.h"

namespace weft::tools {

/// Converts a Hugging Face folder into a weights folder, as the model's `checkpoint` block says.
/// Returns the exit status. Throws `runtime::UserError` and `frontend::DefineError`.
int importCheckpoint(const frontend::SourceOptions &source, const std::string &folder,
                     const std::string &output);

} // namespace weft::tools
