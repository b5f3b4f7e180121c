#include "runtime/stages/StoredLabels.h"

#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

std::shared_ptr<const Vocabulary> storedLabels(const Manifest &manifest, const Stage &stage,
                                               const std::string &argument,
                                               const DataOptions &options) {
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

std::shared_ptr<LabelEncoder> makeLabelEncoder(const Manifest &manifest, const Stage &stage,
                                               const std::string &argument, DataOptions options,
                                               const std::shared_ptr<Vocabularies> &all,
                                               bool isOnePerExample) {
  const std::string &dim = learnedArgument(manifest, stage, argument);
  if (std::shared_ptr<const Vocabulary> stored = storedLabels(manifest, stage, argument, options)) {
    (*all)[dim] = *stored;
    options.vocabularies = all;
  }
  return std::make_shared<LabelEncoder>((*all)[dim], dim, options,
                                        LabelEncoder::Rules{isOnePerExample, true});
}

} // namespace weft::runtime
