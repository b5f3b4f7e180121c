#include "runtime/tokens/SentencePiece.h"

#include "runtime/io/Lines.h"
#include "runtime/tokens/SentencePieceCutter.h"
#include "runtime/tokens/UnigramCutter.h"

#include <algorithm>

namespace weft::runtime {
namespace {

class SentencePieceModel : public PieceModel {
public:
  SentencePieceModel(std::string_view model, const Json &cleanup, const Json &tokens,
                     const std::string &origin)
      : file(model, origin), cutter(file, origin) {
    normalizer.add(Component(cleanup, origin, "clean-up").child("normalizer"));
    Component extras(tokens, origin, "tokens");
    normalizer.add(extras.child("normalizer"));
    unknown = file.unknown;
    for (int id = 0; id < std::ssize(file.tokens); ++id) {
      names.push_back(file.tokens[id].name);
      if (id == unknown || file.tokens[id].kind == Kind::Control || isListed(id))
        added[id] = {names.back(), id};
    }
    readTokens(extras, origin);
    // A normalizer in place of the model's own marks a model that came from transformers.
    if (extras.child("normalizer").isNull())
      return;
    imported.emplace(*unknown);
    for (int id = 0; id < std::ssize(file.tokens); ++id)
      imported->add(file.tokens[id].name, id, file.tokens[id].score, isSpecial(id));
  }

  std::string spell(int id) const override {
    std::string text = names[id];
    if (id >= std::ssize(file.tokens) || file.tokens[id].kind == Kind::Control)
      return " " + text;
    if (file.tokens[id].kind == Kind::Byte)
      return {static_cast<char>(std::stoi(file.tokens[id].name.substr(1), nullptr, 16))};
    return withEach(std::move(text), kWordMark, " ");
  }

private:
  using Kind = SentencePieceFile::Kind;

  std::vector<Piece> cut(std::string_view text, bool /*isFirst*/) const override {
    if (imported)
      return imported->cut(text);
    std::vector<Piece> pieces;
    for (Piece piece : cutter.cut(text)) {
      if (piece.id == unknown || !isSpecial(piece.id)) {
        pieces.push_back(piece);
        continue;
      }
      // A model may define a special token so that text does match it.
      for (std::string_view rest = names[piece.id]; !rest.empty();)
        pieces.push_back({cutter.idOf(toUtf8(takeCharacter(rest))), piece.begin, piece.end});
    }
    return pieces;
  }

  bool isSpecial(int id) const { return added.contains(id) && added.at(id).isSpecial; }
  bool isListed(int id) const { return std::ranges::count(kSpecialPieces, names[id]) > 0; }

  SentencePieceFile file;
  SentencePieceCutter cutter;
  std::optional<UnigramCutter> imported;
};

} // namespace

std::unique_ptr<PieceModel> readSentencePiece(std::string_view model, const Json &cleanup,
                                              const Json &tokens, const std::string &name) {
  return std::make_unique<SentencePieceModel>(model, cleanup, tokens, name);
}

} // namespace weft::runtime
