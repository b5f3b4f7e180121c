#pragma once

#include "runtime/tokens/AddedTokens.h"
#include "runtime/tokens/Normalizer.h"

namespace weft::runtime {

/// What differs between the kinds of tokenizer.
class PieceModel {
public:
  virtual ~PieceModel() = default;

  /// Finds the added tokens, normalises the rest and cuts it.
  std::vector<Piece> encode(std::string_view text, const TokenFinder::Permit &permits) const;
  virtual std::string spell(int id) const = 0;
  /// A token as `decode` writes it.
  virtual std::string write(int id, bool isFirst) const {
    std::string text = spell(id);
    return text.substr(isFirst && text.starts_with(' ') ? 1 : 0);
  }

  /// By id.
  std::vector<std::string> names;
  std::map<int32_t, AddedToken> added;
  std::optional<int32_t> unknown;
  TextTemplate textTemplate;

protected:
  /// Cuts normalised text that has no added token. `isFirst` says that nothing comes before it.
  virtual std::vector<Piece> cut(std::string_view text, bool isFirst) const = 0;
  /// Refuses an id that lies far beyond `vocabularySize`.
  void setName(int64_t id, const std::string &name, size_t vocabularySize, const std::string &file);
  /// Reads `added_tokens` and `post_processor`, once the names and the normalizer are there.
  void readTokens(const Component &root, const std::string &file);

  Normalizer normalizer;

private:
  /// Those that are looked for before the normalizer, and after it.
  TokenFinder raw, normalized;
};

} // namespace weft::runtime
