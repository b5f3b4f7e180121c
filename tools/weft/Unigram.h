#pragma once

#include "runtime/support/Json.h"
#include "runtime/tokens/Tokenizer.h"

// A SentencePiece model, to and from the `tokenizer.json` that transformers makes of one.

namespace weft::tools {

bool isUnigram(const runtime::Json &json);

/// Two `Sequence`s of normalizers.
struct UnigramNormalizers {
  runtime::Json cleanup;
  /// Takes the place of the model's own table, which the two libraries apply differently to
  /// combining marks. Null to keep that.
  runtime::Json table;
};

UnigramNormalizers normalizersOfUnigram(const runtime::Json &json, const std::string &file);
/// That table, of a model that comes without a `tokenizer.json`.
runtime::Json tableOfUnigram(const std::string &model);
/// Null if the model is of another algorithm, or has options that the description cannot hold.
runtime::Json describeUnigram(const runtime::Tokenizer &tokenizer);

} // namespace weft::tools
