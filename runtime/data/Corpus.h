#pragma once

#include "runtime/io/TextReader.h"
#include "runtime/tokens/Tokenizer.h"

namespace weft::runtime {

/// Reads all of `source` into a temporary file, since a pipe cannot be read twice. Each line there
/// is a sentence, and an empty one stands between documents.
MappedFile readSentences(const TextSource &source);

/// The same for a text whose line breaks count. Each is a line feed, and one ends the text.
MappedFile readAsWritten(const TextSource &source);

/// A text as one stream of tokens, in a mapped temporary file.
class Corpus {
public:
  /// Whether the text is mapped by `readSentences` or `readAsWritten`. Sentences are cut one by
  /// one, and the tokenizer's end of text, if it has one, stands between documents.
  enum class Form : uint8_t { Sentences, AsWritten };

  Corpus(std::string_view text, std::shared_ptr<const Tokenizer> tokenizer,
         Form form = Form::Sentences);

  const std::shared_ptr<const Tokenizer> &tokenizer() const { return pieces; }
  int64_t size() const { return std::ssize(entries); }
  int32_t token(int64_t position) const {
    return static_cast<int32_t>(entries[position].word >> 1);
  }
  bool startsSentence(int64_t position) const { return entries[position].word & 1; }
  /// In a text as written: those from the end of the token before to the end of this one.
  int32_t characters(int64_t position) const { return entries[position].characters; }
  /// Now and then gives back the memory behind a reader, which has moved from `from` to `to`.
  void release(int64_t from, int64_t to) const;

  int64_t count(int32_t token) const { return counts[token]; }
  uint64_t fingerprint() const { return hash; }
  /// The entropy of the tokens' frequencies in this text, in nats.
  double unigramEntropy() const;

private:
  struct Entry {
    uint32_t word;
    int32_t characters;
  };

  void add(Entry entry, Spool &spool);
  MappedFile cutSentences(std::string_view sentences);
  MappedFile cutAsWritten(std::string_view text);

  std::shared_ptr<const Tokenizer> pieces;
  std::vector<int64_t> counts;
  uint64_t hash = 0;
  MappedFile file;
  std::span<const Entry> entries;
};

} // namespace weft::runtime
