#pragma once

#include "runtime/tokens/Component.h"

namespace weft::runtime {

/// The table of a `Precompiled` normalizer, which SentencePiece compiles: a double-array trie that
/// leads from characters to the text that replaces them.
class CharacterMap {
public:
  explicit CharacterMap(const Component &normalizer);

  /// What replaces the shortest beginning of `text` that the table has.
  std::optional<std::string_view> find(std::string_view text) const;

private:
  std::vector<uint32_t> units;
  /// Each ends with a zero byte.
  std::string replacements;
};

} // namespace weft::runtime
