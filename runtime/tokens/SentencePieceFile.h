#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::runtime {

/// What a SentencePiece model's protocol buffer says. The enumerators have its numbers.
struct SentencePieceFile {
  enum class Algorithm : uint8_t { Unigram = 1, Bpe, Word, Character };
  enum class Kind : uint8_t { Normal = 1, Unknown, Control, UserDefined, Unused, Byte };

  struct Token {
    std::string name;
    float score = 0;
    Kind kind = Kind::Normal;
  };

  /// Refuses what is no such model, with a message that begins with `name`.
  SentencePieceFile(std::string_view bytes, const std::string &name);

  std::vector<Token> tokens;
  int32_t unknown = 0;
  Algorithm algorithm = Algorithm::Unigram;
  /// As a `CharacterMap` takes it.
  std::string characterMap;
  bool fallsBackToBytes = false, marksEnds = false;
  bool addsSpace = true, collapsesSpaces = true, marksSpaces = true;
};

} // namespace weft::runtime
