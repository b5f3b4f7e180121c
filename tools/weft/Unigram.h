#pragma once

#include "runtime/support/Json.h"
#include "runtime/tokens/Tokenizer.h"

// A SentencePiece model, to and from the `tokenizer.json` that transformers makes of one.

namespace weft::tools {

bool isUnigram(const runtime::Json &json);
std::shared_ptr<const runtime::Tokenizer> readUnigram(const runtime::Json &json,
                                                      const std::string &file);
/// The steps of its normalizer that come before SentencePiece's own.
runtime::Json cleanupOfUnigram(const runtime::Json &json, const std::string &file);
/// Null if the model is of another algorithm, or has options that the description cannot hold.
runtime::Json describeUnigram(const runtime::Tokenizer &tokenizer);

} // namespace weft::tools
