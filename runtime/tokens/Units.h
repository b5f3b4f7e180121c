#pragma once

#include "runtime/tokens/Tokenizer.h"

namespace weft::runtime {

enum class Unit : uint8_t { Pieces, Characters, Words };

/// Learns at most `size` characters or words, with ids by falling frequency. A line break is one of
/// them. `<unk>` stands for all others, unless the text fills the vocabulary exactly.
std::shared_ptr<const Tokenizer> learnUnits(std::string_view text, const std::string &name,
                                            Unit unit, int64_t size);

/// Removes and returns a part of `text` that has the same tokens alone as it has there.
std::string_view takeChunk(std::string_view &text);

} // namespace weft::runtime
