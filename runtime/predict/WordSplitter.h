#pragma once

#include "runtime/data/Conllu.h"
#include "runtime/weights/Vocabulary.h"

namespace weft::runtime {

/// Splits a line into words, as the English treebanks of Universal Dependencies do. Where a hyphen,
/// a full stop or punctuation might belong to a word, it does if `known` has that word. `mask`,
/// unless it is empty, is a word wherever it stands.
class WordSplitter {
public:
  WordSplitter(const Vocabulary &known, std::string mask);

  ConlluSentence split(std::string_view line) const;

private:
  const Vocabulary &known;
  /// What comes before a hyphen in a known word.
  Vocabulary stems;
  std::string mask;
};

} // namespace weft::runtime
