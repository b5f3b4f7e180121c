// The stage `mask_words`: hides some words of a sentence behind the vocabulary's mask row.

#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

class WordMasker : public Sampler {
public:
  explicit WordMasker(const Stage &stage)
      : stage(stage), wordsField(fieldArgument(stage, "words")),
        rate(shareArgument(stage, "rate", 0.3)) {}

  void claimRows(const Manifest &manifest, Vocabularies &vocabularies,
                 const Vocabularies *stored) override {
    const std::string &dim = learnedArgument(manifest, stage, "vocab");
    if (!vocabularies.contains(dim))
      fail("stage '{}': no earlier stage reads words into '{}'", stage.name, dim);
    if (stored && stored->contains(dim) && !stored->at(dim).find(Vocabulary::Special::Mask))
      fail("the stored vocabulary of '{}' has no mask word; it is of a task that masks none", dim);
    mask = vocabularies[dim].add(Vocabulary::Special::Mask);
    unknown = vocabularies[dim].find(Vocabulary::Special::Unknown);
  }

  void addExample(Batch &batch, int example, Random &random) override {
    std::span<const int32_t> words = batch.fields.at(wordsField).elements(example);
    std::span<int32_t> masked =
        batch.fields[stage.results[0]].add(static_cast<int32_t>(words.size()));
    targets.clear();
    for (int position = 0; position < std::ssize(words); ++position) {
      bool isHidden = random.unit() < rate && words[position] != unknown;
      masked[position] = isHidden ? mask : words[position];
      if (isHidden)
        targets.push_back(position);
    }
    std::ranges::copy(
        targets, batch.fields[stage.results[1]].add(static_cast<int32_t>(targets.size())).begin());
  }

private:
  Stage stage;
  std::string wordsField;
  double rate;
  int32_t mask = 0;
  std::optional<int32_t> unknown;
  std::vector<int32_t> targets;
};

} // namespace

const StageKind kMaskWordsStage = {
    .name = "mask_words",
    .results = 2,
    .makeSampler = [](const Stage &stage) -> std::unique_ptr<Sampler> {
      return std::make_unique<WordMasker>(stage);
    }};

} // namespace weft::runtime
