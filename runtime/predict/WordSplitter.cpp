#include "runtime/predict/WordSplitter.h"

#include "runtime/support/Messages.h"

#include <utf8proc.h>

namespace weft::runtime {
namespace {

/// The most bytes that are looked up as one word, which keeps the time linear.
constexpr size_t kLongestKnownWord = 64;
constexpr size_t kShortestWithClitic = 3;

constexpr std::array<std::string_view, 14> kClitics = {
    "n't", "'s", "'m", "'d", "'re", "'ve", "'ll", "n’t", "’s", "’m", "’d", "’re", "’ve", "’ll"};
/// Each is two words, of which the first has three letters.
constexpr std::array<std::string_view, 4> kFusedWords = {"cannot", "gonna", "gotta", "wanna"};

/// 0 for an empty text.
int32_t firstOf(std::string_view text) { return text.empty() ? 0 : takeCharacter(text); }

char classOf(int32_t character) { return *utf8proc_category_string(character); }
bool isLetter(int32_t character) { return classOf(character) == 'L' || classOf(character) == 'M'; }
bool isDigit(int32_t character) { return classOf(character) == 'N'; }
bool isInWord(int32_t character) {
  char own = classOf(character);
  return own == 'L' || own == 'M' || own == 'N';
}
bool isAmong(int32_t character, std::u32string_view set) {
  return set.find(character) != std::u32string_view::npos;
}

/// The bytes of the first characters of `text` that pass `test`.
template <typename Test>
size_t lengthWhile(std::string_view text, Test test) {
  std::string_view rest = text;
  while (!rest.empty() && test(firstOf(rest)))
    takeCharacter(rest);
  return text.size() - rest.size();
}

/// Whether `mark` belongs to a word that goes on after it, as in "don't", "AT&T" and "1,000.5".
bool joins(int32_t before, int32_t mark, int32_t after) {
  if (isDigit(before) && isDigit(after) && isAmong(mark, U",:/"))
    return true;
  return isInWord(after) && (isAmong(mark, U".'’&_@") || classOf(mark) == 'C');
}

size_t plainWordLength(std::string_view text) {
  std::string_view rest = text;
  for (int32_t before = 0; !rest.empty();) {
    std::string_view ahead = rest;
    int32_t character = takeCharacter(ahead);
    if (!isInWord(character) && !joins(before, character, firstOf(ahead)))
      break;
    before = character;
    rest = ahead;
  }
  return text.size() - rest.size();
}

/// 0 unless `text` begins with a web or mail address.
size_t addressLength(std::string_view text) {
  std::string_view start = text.substr(0, kLongestKnownWord);
  if (!start.starts_with("www.") && start.find(':') == std::string_view::npos &&
      start.find('@') == std::string_view::npos)
    return 0;
  size_t name = lengthWhile(start, [](int32_t c) { return isInWord(c) || isAmong(c, U".-+_"); });
  if (!start.starts_with("www.") && !start.substr(name).starts_with("://") &&
      !start.substr(name).starts_with('@'))
    return 0;
  size_t length = lengthWhile(text, [](int32_t c) { return !isAmong(c, U"<>()[]\"“”"); });
  return text.substr(0, length).find_last_not_of(".,;:!?'") + 1;
}

/// A run such as "..." or "?!", or else one sign with the characters that modify it.
size_t punctuationLength(std::string_view text) {
  std::string_view rest = text;
  int32_t first = takeCharacter(rest);
  if (isAmong(first, U"?!"))
    return lengthWhile(text, [](int32_t c) { return isAmong(c, U"?!"); });
  if (isAmong(first, U".-*=_+~#<>`'"))
    return lengthWhile(text, [&](int32_t c) { return c == first; });
  utf8proc_int32_t state = 0;
  for (int32_t before = first; !rest.empty(); before = takeCharacter(rest))
    if (utf8proc_grapheme_break_stateful(before, firstOf(rest), &state))
      break;
  return text.size() - rest.size();
}

/// Such as "J" and "U.S", which a full stop ends.
bool isInitials(std::string_view word) {
  if (word.size() == 1)
    return word != "I" && utf8proc_isupper(word.front());
  for (size_t at = 0; at < word.size(); ++at)
    if (at % 2 == 0 ? !isLetter(word[at] & 0x7f) : word[at] != '.')
      return false;
  return true;
}

/// A word and the clitics at its end.
std::vector<std::string_view> splitClitics(std::string_view word) {
  if (std::ranges::count(kFusedWords, lowerCase(word)) > 0)
    return {word.substr(0, 3), word.substr(3)};
  std::vector<std::string_view> parts;
  auto endsWord = [&](std::string_view clitic) {
    return word.size() > clitic.size() &&
           validUtf8Prefix(word.substr(word.size() - clitic.size())) > 0 &&
           lowerCase(word.substr(word.size() - clitic.size())) == clitic;
  };
  for (const auto *clitic = kClitics.begin();
       (clitic = std::ranges::find_if(kClitics, endsWord)) != kClitics.end();
       word.remove_suffix(clitic->size()))
    parts.push_back(word.substr(word.size() - clitic->size()));
  parts.push_back(word);
  std::ranges::reverse(parts);
  return parts;
}

class Splitter {
public:
  Splitter(const Vocabulary &known, const Vocabulary &stems, std::string_view mask)
      : known(known), stems(stems), mask(mask) {}

  ConlluSentence split(std::span<const std::string> chunks) {
    for (const std::string &chunk : chunks)
      splitChunk(chunk, &chunk == &chunks.back());
    return std::move(sentence);
  }

private:
  void splitChunk(std::string_view chunk, bool endsLine) {
    bool isWhole = true;
    for (size_t beforeMask = 0; !chunk.empty(); isWhole = false) {
      if (beforeMask == 0)
        beforeMask = mask.empty() ? chunk.size() : std::min(chunk.find(mask), chunk.size());
      bool isMask = beforeMask == 0;
      std::string_view text = chunk.substr(0, isMask ? mask.size() : beforeMask);
      std::string_view token = isMask ? text : text.substr(0, tokenLength(text, isWhole, endsLine));
      chunk.remove_prefix(token.size());
      beforeMask -= isMask ? 0 : token.size();
      if (isMask || token.size() < kShortestWithClitic)
        addToken(token, {&token, 1}, !chunk.empty());
      else
        addToken(token, splitClitics(token), !chunk.empty());
    }
  }

  bool knows(std::string_view word) const {
    return word.size() <= kLongestKnownWord && known.find(std::string(word));
  }

  size_t tokenLength(std::string_view text, bool isWhole, bool endsLine) const {
    if (!isInWord(firstOf(text))) {
      bool isSigns = isWhole && lengthWhile(text, std::not_fn(isInWord)) == text.size();
      bool isClitic = isWhole && std::ranges::count(kClitics, lowerCase(text)) > 0;
      return isClitic || (isSigns && knows(text)) ? text.size() : punctuationLength(text);
    }
    if (size_t length = addressLength(text))
      return length;
    size_t length = compoundLength(text);
    std::string_view rest = text.substr(length);
    bool mayKeepStop =
        rest.starts_with('.') && !rest.starts_with("..") && !(endsLine && rest == ".");
    return length + (mayKeepStop &&
                     (isInitials(text.substr(0, length)) || knows(text.substr(0, length + 1))));
  }

  /// The first word, with as many more after hyphens as make a known one.
  size_t compoundLength(std::string_view text) const {
    size_t length = plainWordLength(text);
    for (size_t end = length; end < kLongestKnownWord && text.substr(end).starts_with('-') &&
                              isInWord(firstOf(text.substr(end + 1))) &&
                              stems.find(std::string(text.substr(0, end)));) {
      end += 1 + plainWordLength(text.substr(end + 1));
      if (knows(text.substr(0, end)))
        length = end;
    }
    return length;
  }

  void addToken(std::string_view token, std::span<const std::string_view> parts, bool touchesNext) {
    size_t first = sentence.rows.size();
    if (parts.size() > 1)
      sentence.rows.emplace_back(ConlluSentence::Row::Kind::Range,
                                 formatted("{}-{}", words + 1, words + parts.size()), token);
    for (std::string_view part : parts)
      sentence.rows.emplace_back(ConlluSentence::Row::Kind::Word, std::to_string(++words), part);
    if (touchesNext)
      sentence.rows[first].set(ConlluSentence::Misc, ConlluSentence::kNoSpaceAfter);
  }

  const Vocabulary &known, &stems;
  std::string_view mask;
  ConlluSentence sentence;
  size_t words = 0;
};

} // namespace

WordSplitter::WordSplitter(const Vocabulary &known, std::string mask)
    : known(known), mask(std::move(mask)) {
  for (int32_t row = 0; row < known.size(); ++row)
    for (size_t end = 0; (end = known.name(row).find('-', end + 1)) < kLongestKnownWord;)
      stems.add(known.name(row).substr(0, end));
}

ConlluSentence WordSplitter::split(std::string_view line) const {
  return Splitter(known, stems, mask).split(splitAtSpaces(onOneLine(withPlainSpaces(line))));
}

} // namespace weft::runtime
