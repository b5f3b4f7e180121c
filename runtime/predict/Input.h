#pragma once

#include "runtime/data/Conllu.h"
#include "runtime/predict/Predictors.h"

namespace weft::runtime {

enum class InputFormat : uint8_t { Text, Tokenized, Conllu, Conll2003, Labelled };
/// As `--format` spells them.
inline constexpr std::array<std::string_view, 5> kInputFormats = {"text", "tokenized", "conllu",
                                                                  "conll2003", "labelled"};

/// `--format`, if it was given.
std::optional<InputFormat> formatOf(const PredictOptions &options);
/// `--prompt`, `--data`, or else standard input. `flush` answers what has been read, and is called
/// whenever more has to be waited for.
TextSource inputOf(const PredictOptions &options, std::function<void()> flush = nullptr);

/// What reading sentences needs to know of a task.
struct InputRules {
  /// Finds the words of a line of text that is not blank.
  std::function<ConlluSentence(std::string_view)> split;
  /// Set if the task gives a sentence a label.
  LabelTest isLabel = nullptr;
  bool givesTags = false;
};

/// Takes a sentence, and the line that `InputRules::split` made it of, if it did.
using InputVisitor = std::function<void(ConlluSentence, std::string_view)>;

/// Streams the sentences to predict, as CoNLL-U whatever they were. Without a format, each file's
/// first lines tell it. A blank line of text gives a sentence with no rows, unless the file ends
/// with it.
void readInput(const TextSource &source, const PredictOptions &options, const InputRules &rules,
               const InputVisitor &visit);

} // namespace weft::runtime
