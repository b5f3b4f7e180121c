#pragma once

#include "runtime/weights/Safetensors.h"
#include "runtime/weights/StoredTokenizer.h"
#include "runtime/weights/Vocabulary.h"

namespace weft::runtime {

/// What turns a run's data into numbers. Either may be null.
struct Lexicon {
  std::shared_ptr<const StoredTokenizer> tokenizer;
  std::shared_ptr<const Vocabularies> vocabularies;

  /// A tokenizer's files carry no mark, so whoever is to replace them keeps this record.
  Metadata checksums() const;
  /// Refuses a `folder` where saving would lose a tokenizer that `earlier` does not record.
  void checkTokenizerIn(const Path &folder, const Metadata &earlier = {}) const;
  void saveIn(const Path &folder) const;
  /// Saves only what `folder` lacks.
  void completeIn(const Path &folder) const;
};

} // namespace weft::runtime
