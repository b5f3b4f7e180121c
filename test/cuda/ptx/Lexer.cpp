#include "test/cuda/ptx/Lexer.h"

#include "test/cuda/ptx/Fault.h"

#include <algorithm>
#include <charconv>

namespace weft::standin {

static bool isInWord(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '$' || letter == '%' ||
         letter == '.';
}

/// Up to the end of `closer`, or else all of the text.
static size_t lengthThrough(std::string_view text, std::string_view closer) {
  size_t at = text.find(closer, closer.size());
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

static size_t lengthOfToken(std::string_view text) {
  if (text.starts_with('"'))
    return lengthThrough(text, "\"");
  size_t length = 0;
  while (length < text.size()) {
    if (isInWord(text[length]))
      ++length;
    else if (length > 0 && text.substr(length).starts_with("::"))
      length += 2;
    else
      return std::max<size_t>(length, 1);
  }
  return length;
}

void Lexer::skip(size_t length) {
  nextLine += std::ranges::count(rest.substr(0, length), '\n');
  rest.remove_prefix(length);
}

void Lexer::advance() {
  while (true) {
    skip(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (rest.starts_with("//"))
      skip(lengthThrough(rest, "\n"));
    else if (rest.starts_with("/*"))
      skip(lengthThrough(rest, "*/"));
    else
      break;
  }
  token = rest.substr(0, lengthOfToken(rest));
  rest.remove_prefix(token.size());
}

std::string_view Lexer::take() {
  takenLine = nextLine;
  if (token.empty())
    reject("the text ends too early");
  std::string_view taken = token;
  advance();
  return taken;
}

bool Lexer::accept(std::string_view wanted) {
  if (token != wanted)
    return false;
  take();
  return true;
}

void Lexer::expect(std::string_view wanted) {
  if (std::string_view found = take(); found != wanted)
    reject("expected `{}`, not `{}`", wanted, found);
}

std::string_view Lexer::takeWord() {
  std::string_view word = take();
  if (!isInWord(word.front()))
    reject("expected a name or a number, not `{}`", word);
  return word;
}

uint64_t Lexer::takeInteger() { return parseInteger(take()); }

uint64_t parseDigits(std::string_view digits, int base) {
  uint64_t value = 0;
  auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end())
    reject("`{}` is not an integer", digits);
  return value;
}

uint64_t parseInteger(std::string_view text) {
  if (text.ends_with('U'))
    text.remove_suffix(1);
  if (text.starts_with("0x") || text.starts_with("0X"))
    return parseDigits(text.substr(2), 16);
  if (text.starts_with("0b") || text.starts_with("0B"))
    return parseDigits(text.substr(2), 2);
  return parseDigits(text, text.starts_with('0') ? 8 : 10);
}

} // namespace weft::standin
