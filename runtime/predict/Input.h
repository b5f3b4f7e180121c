#pragma once

#include "runtime/predict/Predictor.h"

namespace weft::runtime {

enum class InputFormat : uint8_t { Text, Tokenized, Conllu, Conll2003, Labelled };
/// As `--format` spells them.
inline constexpr std::array<std::string_view, 5> kInputFormats = {"text", "tokenized", "conllu",
                                                                  "conll2003", "labelled"};

/// Streams the sentences to predict, as CoNLL-U whatever they were. Without a format, each file's
/// first lines tell it. A blank line of text gives a sentence with no rows, unless only more
/// follow.
void readInput(const TextSource &source, std::optional<InputFormat> format,
               const Predictor &predictor, std::string_view mask,
               const std::function<void(ConlluSentence)> &visit);

} // namespace weft::runtime
