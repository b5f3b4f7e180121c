#include "runtime/data/SentenceEncoder.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

std::vector<int32_t> SentenceLayout::windows(int64_t words) const {
  if (labels == Labels::PerSentence)
    words = std::min<int64_t>(words, length);
  std::vector<int32_t> sizes;
  for (int64_t left = (words + length - 1) / length; left > 0; --left) {
    sizes.push_back(static_cast<int32_t>((words + left - 1) / left));
    words -= sizes.back();
  }
  return sizes;
}

void SentenceLayout::noticeLong(const std::string &source, int64_t count) const {
  if (count > 0)
    notice("{}: sentences of more than {} words were {}: {}", source, length,
           labels == Labels::PerSentence ? "cut off there" : "divided into windows", count);
}

SentenceEncoder::SentenceEncoder(const SentenceLayout &layout, const DataOptions &options)
    : all(std::make_shared<Vocabularies>(options.vocabularies ? *options.vocabularies
                                                              : Vocabularies())),
      unknownSpelling(layout.unknown), learnsWords(mustLearn(layout.wordsDim, options)),
      words(&(*all)[layout.wordsDim]) {
  if (!learnsWords && !words->find(Vocabulary::Special::Unknown))
    fail("the stored vocabulary of '{}' has no unknown word, so it cannot hold words",
         layout.wordsDim);
  unknownRow = words->add(Vocabulary::Special::Unknown);
  if (layout.labels != SentenceLayout::Labels::None)
    labelEncoder = std::make_shared<LabelEncoder>(
        (*all)[layout.labelsDim], layout.labelsDim, options,
        LabelEncoder::Rules{.isOnePerExample =
                                layout.labels == SentenceLayout::Labels::PerSentence});
}

void SentenceEncoder::checkKnown(const Sentence &sentence, std::string_view mask) {
  auto isUnknown = [&](const std::string &word) {
    return word != mask && word != unknownSpelling && !words->find(word);
  };
  if (!learnsWords)
    unknowns.check(std::ranges::count_if(sentence.words, isUnknown), std::ssize(sentence.words),
                   sentence.place);
}

int32_t SentenceEncoder::encodeWord(const std::string &word) {
  if (word == unknownSpelling)
    return unknownRow;
  return learnsWords ? words->add(word) : words->find(word).value_or(unknownRow);
}

} // namespace weft::runtime
