#include "runtime/tokens/PieceModel.h"

namespace weft::runtime {

/// The longest of `tokens` that `text` begins with, or null.
static const AddedToken *matchAdded(std::span<const AddedToken> tokens, std::string_view text) {
  const AddedToken *longest = nullptr;
  for (const AddedToken &token : tokens)
    if (text.starts_with(token.text) && (!longest || token.text.size() > longest->text.size()))
      longest = &token;
  return longest;
}

std::vector<Piece> encodeAround(std::span<const AddedToken> tokens, std::string_view text,
                                const std::function<std::vector<Piece>(std::string_view)> &encode) {
  std::vector<Piece> pieces;
  size_t plain = 0;
  auto encodeUpTo = [&](size_t end) {
    if (auto offset = static_cast<uint32_t>(plain); plain < end)
      for (Piece piece : encode(text.substr(plain, end - plain)))
        pieces.push_back({piece.id, offset + piece.begin, offset + piece.end});
  };
  for (size_t at = 0; !tokens.empty() && at < text.size();) {
    const AddedToken *token = matchAdded(tokens, text.substr(at));
    if (!token) {
      ++at;
      continue;
    }
    encodeUpTo(token->stripsLeft ? text.substr(0, at).find_last_not_of(kBlanks) + 1 : at);
    size_t end = at + token->text.size();
    pieces.push_back({token->id, static_cast<uint32_t>(at), static_cast<uint32_t>(end)});
    plain = at = token->stripsRight ? text.find_first_not_of(kBlanks, end) : end;
  }
  encodeUpTo(text.size());
  return pieces;
}

} // namespace weft::runtime
