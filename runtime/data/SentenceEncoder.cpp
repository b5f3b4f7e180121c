#include "runtime/data/SentenceEncoder.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

/// More would bury what else is said.
constexpr int kMostLabelsNamed = 10;
/// Below this many examples for each label, one that comes once is no surprise.
constexpr int64_t kExamplesOfUsualLabel = 10;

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

static bool mustLearn(const std::string &dim, const DataOptions &options) {
  if (options.vocabularies && options.vocabularies->contains(dim))
    return false;
  if (options.vocabularies && !options.isTraining)
    fail("the weights have no vocabulary for '{}'; give a run's folder, with its {}", dim,
         kVocabulariesFile);
  return true;
}

SentenceEncoder::SentenceEncoder(const SentenceLayout &layout, const DataOptions &options)
    : all(std::make_shared<Vocabularies>(options.vocabularies ? *options.vocabularies
                                                              : Vocabularies())),
      unknownSpelling(layout.unknown), labelsDim(layout.labelsDim), isTraining(options.isTraining),
      hasOneLabel(layout.labels == SentenceLayout::Labels::PerSentence) {
  learnsWords = mustLearn(layout.wordsDim, options);
  words = &(*all)[layout.wordsDim];
  if (!learnsWords && !words->find(Vocabulary::Special::Unknown))
    fail("the stored vocabulary of '{}' has no unknown word, so it cannot hold words",
         layout.wordsDim);
  unknownRow = words->add(Vocabulary::Special::Unknown);
  if (layout.labels == SentenceLayout::Labels::None)
    return;
  learnsLabels = mustLearn(labelsDim, options);
  labels = &(*all)[labelsDim];
}

int32_t SentenceEncoder::encodeWord(const std::string &word) {
  if (word == unknownSpelling)
    return unknownRow;
  return learnsWords ? words->add(word) : words->find(word).value_or(unknownRow);
}

int32_t SentenceEncoder::encodeLabel(const std::string &label, const Place &place) {
  std::optional<int32_t> row = learnsLabels ? labels->add(label) : labels->find(label);
  if (!row && isTraining)
    fail("{}: the weights were trained on other data, whose '{}' had no label '{:.40}'",
         place.text(), labelsDim, label);
  int32_t code = row ? *row : -1 - unseen.add(label);
  ++usages.try_emplace(code, Usage{place}).first->second.count;
  return code;
}

void SentenceEncoder::noticeLabels() const {
  for (int32_t row = 0; row < std::min(unseen.size(), kMostLabelsNamed); ++row) {
    const Usage &usage = usages.at(-1 - row);
    notice("{}: training never saw the label '{:.40}', so it counts as wrong (uses: {})",
           usage.first.text(), unseen.name(row), usage.count);
  }
  if (unseen.size() > kMostLabelsNamed)
    notice("the same goes for {} more labels", unseen.size() - kMostLabelsNamed);
  if (learnsLabels)
    noticeLookalikes();
  if (learnsLabels && hasOneLabel)
    noticeStrays();
}

void SentenceEncoder::noticeLookalikes() const {
  std::map<std::string, int32_t> firstRows;
  for (int named = 0; const auto &[row, usage] : usages)
    if (auto [first, isNew] = firstRows.emplace(lowerCase(labels->name(row)), row);
        !isNew && named++ < kMostLabelsNamed)
      notice("{}: the labels '{:.40}' and '{:.40}' differ only in case, and count as two",
             usage.first.text(), labels->name(first->second), labels->name(row));
}

void SentenceEncoder::noticeStrays() const {
  int64_t examples = 0;
  for (const auto &[row, usage] : usages)
    examples += usage.count;
  if (examples < kExamplesOfUsualLabel * labels->size())
    return;
  for (int named = 0; const auto &[row, usage] : usages)
    if (usage.count == 1 && named++ < kMostLabelsNamed)
      notice("{}: no other line has the label '{:.40}'; is this one an example?",
             usage.first.text(), labels->name(row));
}

} // namespace weft::runtime
