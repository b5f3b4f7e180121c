#pragma once

#include "runtime/Manifest.h"
#include "runtime/tokens/Tokenizer.h"

namespace weft::tools {

/// The tokenizer of a Hugging Face folder, or null if it has none. `file` is the one that the
/// checkpoint block names, if it does, and `settings` are the model's.
std::shared_ptr<const runtime::Tokenizer>
importTokenizer(const runtime::Path &folder, const std::string &file,
                const std::map<std::string, runtime::Constant> &settings);

/// Writes the files that `AutoTokenizer` loads, in the place of any from an earlier export.
/// `tokenizer` may be null.
void exportTokenizer(const runtime::Tokenizer *tokenizer, const runtime::Path &folder,
                     const std::string &file);

} // namespace weft::tools
