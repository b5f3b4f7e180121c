#include "runtime/tokens/JsonTokenizer.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/PreTokenizer.h"
#include "runtime/tokens/Spelling.h"

namespace weft::runtime {
namespace {

/// Files of the first versions leave the type out.
std::string typeOfModel(const Component &model) {
  if (!model.type().empty())
    return model.type();
  if (model["vocab"].is_array())
    return "Unigram";
  if (!model["merges"].is_null())
    return "BPE";
  return model["continuing_subword_prefix"].is_null() ? "WordLevel" : "WordPiece";
}

class JsonTokenizer : public PieceModel {
public:
  JsonTokenizer(const Component &root, std::string name)
      : file(std::move(name)), splitter(root.child("pre_tokenizer"), file),
        spelling(root.child("decoder"), splitter.isByteLevel(), prefixOf(root.child("model"))) {
    // Lengths are the task's to say, so two keys go unread.
    root.allowKeys({"version", "added_tokens", "normalizer", "pre_tokenizer", "model", "decoder",
                    "truncation", "padding", "post_processor"});
    root.expect("version", "1.0");
    Component model = root.child("model");
    PieceIds ids = readVocabulary(model);
    normalizer.add(root.child("normalizer"));
    readTokens(root, file);
    // No text may make a special token, unless it is found as one.
    std::set<int32_t> specials;
    for (const auto &[id, token] : added)
      if (token.isSpecial)
        specials.insert(id);
    cutter = makeCutter(typeOfModel(model),
                        {model, file, ids, unknown, specials, splitter.isByteLevel()});
  }

  std::string spell(int id) const override { return spelling.spell(names[id], added.contains(id)); }
  std::string write(int id, bool isFirst) const override {
    return spelling.write(spell(id), isFirst);
  }

private:
  static std::string prefixOf(const Component &model) {
    return typeOfModel(model) == "WordPiece"
               ? model.get<std::string>("continuing_subword_prefix", "##")
               : "";
  }

  PieceIds readVocabulary(const Component &model) {
    if (!model["vocab"].is_structured())
      fail("{}: its model has no vocabulary", file);
    PieceIds ids = idsInVocabulary(model["vocab"], file);
    for (const auto &[name, id] : ids)
      setName(id, name, model["vocab"].size(), file);
    if (auto found = ids.find(model.get<std::string>("unk_token", "")); found != ids.end())
      unknown = found->second;
    if (int32_t id = model.get("unk_id", -1); id >= 0 && id < std::ssize(names))
      unknown = id;
    return ids;
  }

  std::vector<Piece> cut(std::string_view text, bool isFirst) const override {
    return splitter.cut(text, isFirst, *cutter);
  }

  std::string file;
  PreTokenizer splitter;
  Spelling spelling;
  std::unique_ptr<WordCutter> cutter;
};

} // namespace

std::unique_ptr<PieceModel> readJsonTokenizer(std::string_view json, const std::string &name) {
  Json root = parseJson(json, name);
  return std::make_unique<JsonTokenizer>(Component(root, name, "top level"), name);
}

} // namespace weft::runtime
