#pragma once

#include "runtime/tokens/Component.h"

namespace weft::runtime {

/// The `decoder` of a `tokenizer.json`, as what each token adds to a text.
class Spelling {
public:
  /// `decoder` may be null. `prefix` marks the tokens that go on with a word.
  Spelling(const Component &decoder, bool isByteLevel, std::string prefix);

  /// The bytes of the token `name`, with the space before it if it has one.
  std::string spell(const std::string &name, bool isAdded) const;
  /// Those bytes as they stand in a text.
  std::string write(std::string spelled, bool isFirst) const;

private:
  void add(const Component &decoder);

  std::string prefix;
  std::vector<std::pair<std::string, std::string>> replacements;
  bool isByteLevel, hasByteTokens = false, joinsWithSpaces = false, closesPunctuation = false,
                    isFused = false, stripsFirst = false;
};

} // namespace weft::runtime
