#pragma once

#include "runtime/tokens/PieceModel.h"

namespace weft::runtime {

/// Reads a `tokenizer.json`, as the Hugging Face `tokenizers` library writes it.
std::unique_ptr<PieceModel> readJsonTokenizer(std::string_view json, const std::string &name);

} // namespace weft::runtime
