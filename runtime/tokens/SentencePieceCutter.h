#pragma once

#include "runtime/tokens/CharacterMap.h"
#include "runtime/tokens/SentencePieceFile.h"
#include "runtime/tokens/Tokenizer.h"

#include <cfloat>
#include <unordered_map>

namespace weft::runtime {

/// Normalises and cuts text as the SentencePiece library does, to the same ids and offsets. That
/// library has no static form, so a program cannot hold it.
class SentencePieceCutter {
public:
  /// `file` must outlive this.
  SentencePieceCutter(const SentencePieceFile &file, const std::string &name);

  std::vector<Piece> cut(std::string_view text) const;
  /// The unknown token, if there is none of that name.
  int32_t idOf(std::string_view name) const;

private:
  /// `origins` has an offset into the original for each byte, and for the end.
  struct Normalized {
    std::string text;
    std::vector<uint32_t> origins;
  };

  /// The bytes of the longest user-defined token that `text` begins with, or 0.
  size_t userTokenAt(std::string_view text) const;
  /// Removes the beginning of `text`, and returns what replaces it.
  std::string_view takeNormalized(std::string_view &text) const;
  Normalized normalize(std::string_view text) const;

  std::vector<Piece> bestSplit(std::string_view text) const;
  std::vector<Piece> mergePairs(std::string_view text) const;
  std::vector<Piece> characters(std::string_view text) const;
  std::vector<Piece> words(std::string_view text) const;
  SentencePieceFile::Kind kindOf(int32_t id) const { return file.tokens[id].kind; }

  const SentencePieceFile &file;
  CharacterMap characterMap;
  /// Those that text can match.
  std::unordered_map<std::string_view, int32_t> ids;
  /// By their first bytes, and the longest first.
  std::array<std::vector<std::string_view>, 256> userTokens;
  std::array<int32_t, 256> byteTokens{};
  size_t longest = 0;
  /// The library begins its search for the highest at the least positive number.
  float lowestScore = FLT_MAX, highestScore = FLT_MIN;
};

} // namespace weft::runtime
