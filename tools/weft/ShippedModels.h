#pragma once

#include "frontend/Frontend.h"
#include "runtime/support/Files.h"

namespace weft::tools {

/// The file among the examples whose `checkpoint` block fits `config`: by its class, or else by its
/// type. Any other config is refused with those that fit, and the nearest file.
std::string shippedModelFor(const frontend::ForeignConfig &config);
/// The example that a weights folder names. Refuses a folder of any other model.
std::string shippedModelOf(const runtime::Path &folder);
/// Whether a model has the name of an example, and another text.
bool isNamesake(const frontend::Model &model);

} // namespace weft::tools
