#pragma once

#include "runtime/data/Conllu.h"
#include "runtime/data/Vocabulary.h"

namespace weft::runtime {

/// Splits the `chunks` between a line's spaces into words, as the English treebanks of Universal
/// Dependencies do. Where a hyphen, a full stop or punctuation might belong to a word, it does if
/// `known` has that word. `mask`, unless it is empty, is a word wherever it stands.
ConlluSentence splitText(std::span<const std::string> chunks, const Vocabulary &known,
                         std::string_view mask);

} // namespace weft::runtime
