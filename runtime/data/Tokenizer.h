#pragma once

#include "runtime/support/Files.h"

#include <memory>
#include <vector>

namespace sentencepiece {
class SentencePieceProcessor;
} // namespace sentencepiece

namespace weft::runtime {

/// A SentencePiece model that has the pieces `<cls>`, `<sep>` and `<eod>`.
class Tokenizer {
public:
  /// `name` is where the model came from, for messages.
  Tokenizer(std::string serialized, std::string name);
  static std::shared_ptr<const Tokenizer> load(const Path &path);
  /// Learns at most `pieces` pieces from a sample of `lines`, which each end in a line feed.
  static std::shared_ptr<const Tokenizer> train(std::string_view lines, const std::string &name,
                                                int64_t pieces, uint64_t seed);
  ~Tokenizer();

  const std::string &name() const { return origin; }
  const std::string &serialized() const { return model; }
  int size() const { return static_cast<int>(wordStarts.size()); }

  /// Text that spells a special piece is encoded as any other text is.
  std::vector<int> encode(std::string_view text) const;
  /// A piece as text, with a space before it if it begins a word.
  std::string spell(int id) const;
  bool startsWord(int id) const { return wordStarts[id]; }

  int unknown = 0, classification = 0, separator = 0, endOfDocument = 0;

private:
  int findPiece(const std::string &piece) const;

  std::string model, origin;
  std::unique_ptr<sentencepiece::SentencePieceProcessor> processor;
  std::vector<bool> wordStarts;
};

/// Removes the first line of `lines` and returns it without its line feed.
std::string_view takeLine(std::string_view &lines);

} // namespace weft::runtime
