#include "runtime/tokens/PieceModel.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/PostProcessor.h"

namespace weft::runtime {

std::vector<Piece> PieceModel::encode(std::string_view text,
                                      const TokenFinder::Permit &permits) const {
  return raw.encodeAround(text, permits, [&](std::string_view part) {
    NormalizedText normal = normalizer.apply(part);
    auto start = static_cast<uint32_t>(part.begin() - text.begin());
    auto permitsNormal = [&](Piece piece) {
      Piece traced = normal.traceBack({piece}).front();
      return permits({piece.id, start + traced.begin, start + traced.end});
    };
    return normal.traceBack(
        normalized.encodeAround(normal.text(), permitsNormal, [&](std::string_view rest) {
          return cut(rest, start == 0 && rest.begin() == normal.text().begin());
        }));
  });
}

void PieceModel::setName(int64_t id, const std::string &name, size_t vocabularySize,
                         const std::string &file) {
  // Room for added tokens and gaps.
  constexpr size_t kSpareIds = 1 << 18;
  if (id < 0 || std::cmp_greater_equal(id, vocabularySize + kSpareIds))
    fail("{}: gives '{}' the id {}, which is far outside its vocabulary", file, name, id);
  names.resize(std::max<size_t>(names.size(), id + 1));
  names[id] = name;
}

void PieceModel::readTokens(const Component &root, const std::string &file) {
  for (size_t size = names.size(); const Json &entry : root["added_tokens"]) {
    AddedToken token = AddedToken::read({entry, file, "added token"});
    setName(token.id, token.text, size, file);
    added[token.id] = token;
  }
  for (auto [id, token] : added) {
    if (token.isNormalized)
      token.text = normalizer.apply(token.text).text();
    (token.isNormalized ? normalized : raw).add(token);
  }
  textTemplate = readPostProcessor(root.child("post_processor"));
  for (int32_t id : textTemplate.around({}))
    if (id < 0 || id >= std::ssize(names))
      fail("{}: its post_processor adds the id {}, which its vocabulary lacks", file, id);
}

} // namespace weft::runtime
