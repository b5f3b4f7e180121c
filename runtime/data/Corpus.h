#pragma once

#include "runtime/data/TextReader.h"
#include "runtime/tokens/Tokenizer.h"

namespace weft::runtime {

/// Reads all of `source` into a temporary file, since a pipe cannot be read twice. Each line there
/// is a sentence, and an empty one stands between documents.
MappedFile readSentences(const TextSource &source);

/// A text as one stream of pieces, in a mapped temporary file, with `<eod>` between documents.
class Corpus {
public:
  /// `sentences` is what `readSentences` gives.
  Corpus(std::string_view sentences, std::shared_ptr<const Tokenizer> tokenizer);

  const std::shared_ptr<const Tokenizer> &tokenizer() const { return pieces; }
  int64_t size() const { return std::ssize(words); }
  int32_t token(int64_t position) const { return static_cast<int32_t>(words[position] >> 1); }
  bool startsSentence(int64_t position) const { return words[position] & 1; }

  int64_t count(int32_t token) const { return counts[token]; }
  uint64_t fingerprint() const { return hash; }
  /// The entropy of the pieces' frequencies in this text, in nats.
  double unigramEntropy() const;

private:
  MappedFile tokenize(std::string_view sentences);

  std::shared_ptr<const Tokenizer> pieces;
  std::vector<int64_t> counts;
  uint64_t hash = 0;
  MappedFile file;
  std::span<const uint32_t> words;
};

} // namespace weft::runtime
