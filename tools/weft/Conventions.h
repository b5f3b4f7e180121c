#pragma once

#include "runtime/support/Json.h"

namespace weft::tools {

/// A section of `transformers.json`, which holds what transformers takes for granted in a
/// checkpoint.
const runtime::Json &conventions(const char *section);

/// Whether all of `text` matches the regular expression `pattern`.
bool matchesWhole(const runtime::Json &pattern, const std::string &text);

} // namespace weft::tools
