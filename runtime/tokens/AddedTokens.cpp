#include "runtime/tokens/AddedTokens.h"

#include "runtime/io/Lines.h"

#include <utf8proc.h>

namespace weft::runtime {
namespace {

/// Removes the last character of `text`, which is not empty, and returns its code point.
int32_t takeLastCharacter(std::string_view &text) {
  size_t begin = text.size() - 1;
  while (begin > 0 && (text[begin] & 0xc0) == 0x80)
    --begin;
  std::string_view last = text.substr(begin);
  text.remove_suffix(last.size());
  return takeCharacter(last);
}

/// `text` without the white space at the end that `take` takes from.
std::string_view stripped(std::string_view text, int32_t (*take)(std::string_view &)) {
  for (std::string_view rest = text; !rest.empty() && isWhiteSpace(take(rest));)
    text = rest;
  return text;
}

bool isPartOfWord(int32_t code) {
  std::string_view category = utf8proc_category_string(code);
  return category[0] == 'L' || category[0] == 'M' || category == "Nd" || category == "Nl" ||
         category == "Pc";
}

bool touchesWord(std::string_view before, std::string_view after) {
  return (!before.empty() && isPartOfWord(takeLastCharacter(before))) ||
         (!after.empty() && isPartOfWord(takeCharacter(after)));
}

} // namespace

bool isWhiteSpace(int32_t code) {
  constexpr int32_t kNextLine = 0x85;
  return (code >= '\t' && code <= '\r') || code == kNextLine ||
         *utf8proc_category_string(code) == 'Z';
}

std::string_view withoutWhiteSpaceAround(std::string_view text) {
  return stripped(stripped(text, takeCharacter), takeLastCharacter);
}

AddedToken AddedToken::read(const Component &entry) {
  entry.allowKeys({"id", "content", "special", "normalized", "lstrip", "rstrip", "single_word"});
  bool isSpecial = entry.get("special", false);
  AddedToken token{.text = entry.get<std::string>("content", ""),
                   .id = entry.get("id", -1),
                   .isSpecial = isSpecial,
                   .isNormalized = entry.get("normalized", !isSpecial),
                   .stripsLeft = entry.get("lstrip", false),
                   .stripsRight = entry.get("rstrip", false),
                   .isSingleWord = entry.get("single_word", false)};
  if (token.text.empty())
    entry.refuse("content");
  return token;
}

Json AddedToken::describe() const {
  return {{"id", id},
          {"content", text},
          {"special", isSpecial},
          {"normalized", isNormalized},
          {"lstrip", stripsLeft},
          {"rstrip", stripsRight},
          {"single_word", isSingleWord}};
}

void TokenFinder::add(const AddedToken &token) {
  if (!token.text.empty())
    byFirstByte[static_cast<uint8_t>(token.text.front())].push_back(token);
}

const AddedToken *TokenFinder::match(std::string_view text, uint32_t at,
                                     const Permit &permits) const {
  const AddedToken *longest = nullptr;
  for (const AddedToken &token : byFirstByte[static_cast<uint8_t>(text[at])])
    if (text.substr(at).starts_with(token.text) &&
        (!longest || token.text.size() > longest->text.size()) &&
        (!token.isSpecial ||
         permits({token.id, at, at + static_cast<uint32_t>(token.text.size())})))
      longest = &token;
  return longest;
}

std::vector<Piece> TokenFinder::encodeAround(std::string_view text, const Permit &permits,
                                             const Encoder &encode) const {
  std::vector<Piece> pieces;
  size_t plain = 0;
  auto encodePlain = [&](std::string_view part) {
    if (auto offset = static_cast<uint32_t>(plain); !part.empty())
      for (Piece piece : encode(part))
        pieces.push_back({piece.id, offset + piece.begin, offset + piece.end});
  };
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    const AddedToken *token = match(text, at, permits);
    end = at + (token ? token->text.size() : 1);
    if (!token || (token->isSingleWord && touchesWord(text.substr(0, at), text.substr(end))))
      continue;
    std::string_view before = text.substr(plain, at - plain);
    encodePlain(token->stripsLeft ? stripped(before, takeLastCharacter) : before);
    pieces.push_back({token->id, static_cast<uint32_t>(at), static_cast<uint32_t>(end)});
    if (token->stripsRight)
      end = text.size() - stripped(text.substr(end), takeCharacter).size();
    plain = end;
  }
  encodePlain(text.substr(plain));
  return pieces;
}

} // namespace weft::runtime
