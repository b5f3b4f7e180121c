#pragma once

#include "frontend/Frontend.h"

namespace weft::tools {

/// Refuses a config that has a key which changes the result in transformers, unless the model's
/// checkpoint block reads it or the model is seen to have its value.
void refuseUnreadKeys(const frontend::ForeignConfig &config, const frontend::Model &model);

} // namespace weft::tools
