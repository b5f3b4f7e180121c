#pragma once

#include "runtime/Manifest.h"
#include "runtime/tokens/Tokenizer.h"

namespace weft::tools {

/// The tokenizer of a Hugging Face folder, or null if it has none. `file` is the one that the
/// checkpoint block names, if it does, and `settings` are the model's.
std::shared_ptr<const runtime::Tokenizer>
importTokenizer(const runtime::Path &folder, const std::string &file,
                const std::map<std::string, runtime::Constant> &settings);

/// The files that `AutoTokenizer` loads.
runtime::Tokenizer::Files exportTokenizer(const runtime::Tokenizer &tokenizer,
                                          const std::string &file);

} // namespace weft::tools
