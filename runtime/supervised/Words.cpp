#include "runtime/supervised/Words.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"

#include <utf8proc.h>

namespace weft::runtime {

static bool isPunctuation(std::string_view text) {
  while (!text.empty())
    if (*utf8proc_category_string(takeCharacter(text)) != 'P')
      return false;
  return true;
}

std::vector<PiecedWord> findWords(const Tokenizer &tokenizer, std::string_view text) {
  std::vector<PiecedWord> words;
  // Tokens of nothing but space go with the word that follows them.
  std::vector<int32_t> spaces;
  bool followsPunctuation = false;
  std::vector<Piece> pieces = tokenizer.encode(text);
  words.reserve(pieces.size());
  for (const Piece &piece : pieces) {
    std::string_view own = text.substr(piece.begin, piece.end - piece.begin);
    if (isBlank(withPlainSpaces(own))) {
      spaces.push_back(piece.id);
      continue;
    }
    bool sharesCharacter = !words.empty() && piece.begin < words.back().end;
    bool isMark = isPunctuation(own);
    bool starts = !spaces.empty() || isMark || followsPunctuation || tokenizer.startsWord(piece.id);
    if (words.empty() || (starts && !sharesCharacter))
      words.push_back({{}, piece.begin, piece.end});
    PiecedWord &word = words.back();
    word.ids.insert(word.ids.end(), spaces.begin(), spaces.end());
    word.ids.push_back(piece.id);
    word.end = piece.end;
    spaces.clear();
    followsPunctuation = isMark;
  }
  return words;
}

std::string joinWords(std::span<const std::string> words) {
  return formatted("{}", fmt::join(words, " "));
}

std::vector<PiecedWord> encodeWords(const Tokenizer &tokenizer,
                                    std::span<const std::string> words) {
  std::vector<Piece> pieces = tokenizer.encode(joinWords(words));
  std::vector<PiecedWord> encoded;
  auto piece = pieces.begin();
  for (size_t begin = 0; const std::string &text : words) {
    PiecedWord &word = encoded.emplace_back(std::vector<int32_t>(), begin, begin + text.size());
    for (; piece != pieces.end() && piece->begin < word.end; ++piece)
      word.ids.push_back(piece->id);
    if (word.ids.empty())
      word.ids = {tokenizer.require(Marker::Unknown)};
    begin = word.end + 1;
  }
  return encoded;
}

std::vector<size_t> divideWords(std::span<const PiecedWord> words, size_t room) {
  size_t left = 0;
  for (const PiecedWord &word : words)
    left += word.ids.size();
  std::vector<size_t> counts;
  for (size_t taken = 0, share = 0; const PiecedWord &word : words) {
    if (taken >= share || taken + word.ids.size() > room) {
      size_t windows = (left + room - 1) / room;
      share = (left + windows - 1) / windows;
      taken = 0;
      counts.push_back(0);
    }
    ++counts.back();
    taken += word.ids.size();
    left -= word.ids.size();
  }
  return counts;
}

} // namespace weft::runtime
