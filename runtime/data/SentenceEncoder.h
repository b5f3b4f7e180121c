#pragma once

#include "runtime/data/LabelEncoder.h"
#include "runtime/data/SentenceReader.h"
#include "runtime/tokens/UnknownTexts.h"

namespace weft::runtime {

/// How a task wants its sentences.
struct SentenceLayout {
  enum class Labels : uint8_t { None, PerWord, PerSentence };

  Labels labels = Labels::None;
  /// The names of fields of the batch, and of the dimensions whose positions they hold.
  std::string wordsField, labelsField, wordsDim, labelsDim;
  /// A longer sentence is cut off here if it has one label, and else divided into windows.
  int length = 0;
  /// How the text spells the unknown word, or empty if it never does.
  std::string unknown;

  /// The sizes of the examples that a sentence of so many words makes.
  std::vector<int32_t> windows(int64_t words) const;
  /// Says that `count` sentences were too long, if any were.
  void noticeLong(const std::string &source, int64_t count) const;
};

/// Turns words and labels into rows of their vocabularies. It learns a vocabulary that `options`
/// does not give, in the order that the names come.
class SentenceEncoder {
public:
  SentenceEncoder(const SentenceLayout &layout, const DataOptions &options);

  int32_t encodeWord(const std::string &word);
  /// Notes a sentence whose words the stored vocabulary mostly lacks. `mask` counts as known.
  void checkKnown(const Sentence &sentence, std::string_view mask = "");
  const UnknownTexts &unknownTexts() const { return unknowns; }
  /// Null if the sentences have no labels.
  const std::shared_ptr<LabelEncoder> &labels() const { return labelEncoder; }
  std::shared_ptr<const Vocabularies> vocabularies() const { return all; }

private:
  std::shared_ptr<Vocabularies> all;
  std::string unknownSpelling;
  bool learnsWords;
  Vocabulary *words;
  int32_t unknownRow = 0;
  UnknownTexts unknowns;
  std::shared_ptr<LabelEncoder> labelEncoder;
};

} // namespace weft::runtime
