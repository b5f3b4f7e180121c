#include "runtime/supervised/PieceStage.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

PieceStage::PieceStage(const Manifest &manifest, const Stage &stage, DataOptions options,
                       std::initializer_list<bool> scalars)
    : manifest(manifest), stage(stage), options(std::move(options)),
      tokenizer(requireTokenizer(stage, this->options)), layout(manifest, stage, tokenizer) {
  for (bool isScalar : scalars)
    slots.push_back({stage.results[slots.size()], isScalar});
}

std::unique_ptr<ExampleSpool> PieceStage::makeSpool() const {
  return std::make_unique<ExampleSpool>(slots, options, /*firstShuffled=*/0);
}

std::shared_ptr<const Vocabulary> PieceStage::storedLabels(const std::string &argument) const {
  const std::string &dim = learnedArgument(manifest, stage, argument);
  if (options.vocabularies && options.vocabularies->contains(dim))
    return {options.vocabularies, &options.vocabularies->at(dim)};
  int64_t size = manifest.dims[dimArgument(stage, argument)].size;
  if (options.isTraining || !options.vocabularies)
    return nullptr;
  if (size == 0)
    fail("the weights have no labels for '{}', since their head is fresh; train it first", dim);
  auto numbers = std::make_shared<Vocabulary>();
  while (numbers->size() < size)
    numbers->add(std::to_string(numbers->size()));
  return numbers;
}

ExampleSpool::Legend PieceStage::makeLegend(const std::string &argument,
                                            bool isOnePerExample) const {
  const std::string &dim = learnedArgument(manifest, stage, argument);
  auto all =
      std::make_shared<Vocabularies>(options.vocabularies ? *options.vocabularies : Vocabularies());
  DataOptions known = options;
  if (std::shared_ptr<const Vocabulary> stored = storedLabels(argument)) {
    (*all)[dim] = *stored;
    known.vocabularies = all;
  }
  return {all, std::make_shared<LabelEncoder>((*all)[dim], dim, known,
                                              LabelEncoder::Rules{isOnePerExample, true})};
}

void PieceStage::noticeLong(std::string_view things, std::string_view treated) const {
  unknowns.finish();
  if (tooLong > 0)
    notice("{}: {} of more than {} tokens were {}: {}", options.source.name(), things,
           layout.length(), treated, tooLong);
}

} // namespace weft::runtime
