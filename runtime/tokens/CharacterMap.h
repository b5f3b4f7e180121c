#pragma once

#include "runtime/tokens/Component.h"

namespace weft::runtime {

/// The table of a `Precompiled` normalizer, which SentencePiece compiles: a double-array trie that
/// leads from characters to the text that replaces them.
class CharacterMap {
public:
  struct Match {
    size_t length;
    std::string_view replacement;
  };

  explicit CharacterMap(const Component &normalizer);
  /// Nothing if `table` is damaged.
  static std::optional<CharacterMap> parse(std::string_view table);

  /// What replaces the shortest beginning of `text` that the table has.
  std::optional<std::string_view> find(std::string_view text) const;
  std::optional<Match> findLongest(std::string_view text) const { return match(text, true); }

private:
  CharacterMap() = default;
  std::optional<Match> match(std::string_view text, bool wantsLongest) const;

  std::vector<uint32_t> units;
  /// Each ends with a zero byte.
  std::string replacements;
};

} // namespace weft::runtime
