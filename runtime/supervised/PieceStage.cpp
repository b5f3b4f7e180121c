#include "runtime/supervised/PieceStage.h"

#include "runtime/stages/StoredLabels.h"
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
  return runtime::storedLabels(manifest, stage, argument, options);
}

ExampleSpool::Legend PieceStage::makeLegend(const std::string &argument,
                                            bool isOnePerExample) const {
  auto all =
      std::make_shared<Vocabularies>(options.vocabularies ? *options.vocabularies : Vocabularies());
  return {all, makeLabelEncoder(manifest, stage, argument, options, all, isOnePerExample)};
}

void PieceStage::noticeLong(std::string_view things, std::string_view treated) const {
  unknowns.finish();
  if (tooLong > 0)
    notice("{}: {} of more than {} tokens were {}: {}", options.source.name(), things,
           layout.length(), treated, tooLong);
}

} // namespace weft::runtime
