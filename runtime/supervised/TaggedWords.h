#pragma once

#include "runtime/supervised/PieceStage.h"
#include "runtime/supervised/Words.h"

namespace weft::runtime {

/// The stage `tagged_words`, which tags each word at its first token.
class TagStage : public PieceStage {
public:
  TagStage(const Manifest &manifest, const Stage &stage, const DataOptions &options)
      : PieceStage(manifest, stage, options, {false, false, false, false}),
        labels(storedLabels("tag")) {}

  /// The examples of a sentence, without their tags.
  std::vector<Example> encode(std::span<const PiecedWord> words, const Place &place);

  /// Null if they are to be learned.
  const std::shared_ptr<const Vocabulary> labels;
};

} // namespace weft::runtime
