#include "runtime/tokens/JsonTokenizer.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/Pattern.h"
#include "runtime/tokens/WordCutter.h"

namespace weft::runtime {
namespace {

/// How a text falls into the words that no token crosses.
struct Splitting {
  std::string expression;
  bool keepsMatches = true, keepsGaps = false;
};

Splitting readSplit(const Component &split) {
  split.allowKeys({"pattern", "behavior", "invert"});
  auto expression = split.child("pattern").get<std::string>("Regex", "");
  if (expression.empty())
    split.refuse("pattern");
  if (split["behavior"] == "Isolated")
    return {expression, true, true};
  split.expect("behavior", "Removed");
  bool isInverted = split.get("invert", false);
  return {expression, isInverted, !isInverted};
}

Splitting readSplitting(const Component &splitter) {
  // PCRE2's \s has a character that Unicode no longer counts as white space.
  constexpr std::string_view kSpace = R"(\p{White_Space})", kPunctuation = R"(\p{P}!-/:-@\[-`{-~)";
  std::string type = splitter.type();
  if (type == "ByteLevel") {
    splitter.allowKeys({"add_prefix_space", "trim_offsets", "use_regex"});
    splitter.expect("use_regex", true);
    return {formatted(R"('(?:s|t|re|ve|m|ll|d)| ?\p{{L}}+| ?\p{{N}}+| ?[^{0}\p{{L}}\p{{N}}]+)"
                      "|{0}+(?![^{0}])|{0}+",
                      kSpace)};
  }
  if (type == "BertPreTokenizer")
    return {formatted("[{0}]|[^{0}{1}]+", kPunctuation, kSpace)};
  if (type == "WhitespaceSplit")
    return {formatted("[^{}]+", kSpace)};
  if (type == "Split")
    return readSplit(splitter);
  splitter.refuseType();
}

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
  JsonTokenizer(const Component &root, std::string name) : file(std::move(name)) {
    // Lengths are the task's to say, so two keys go unread.
    root.allowKeys({"version", "added_tokens", "normalizer", "pre_tokenizer", "model", "decoder",
                    "truncation", "padding", "post_processor"});
    root.expect("version", "1.0");
    Component splitter = root.child("pre_tokenizer");
    readModel(root.child("model"), splitter);
    splitting = readSplitting(splitter);
    pattern.emplace(splitting.expression, file);
    addsSpace = splitter.type() == "ByteLevel" && splitter.get("add_prefix_space", true);
    normalizer.add(root.child("normalizer"));
    readDecoder(root.child("decoder"));
    readTokens(root, file);
    spellings.resize(names.size());
    for (const auto &[id, token] : added)
      spellings[id] = spellWord(token.text);
  }

  std::string spell(int id) const override { return spellings[id]; }

  std::string write(int id, bool isFirst) const override {
    const std::string &text = spellings[id];
    bool closesUp =
        closesPunctuation && text.starts_with(' ') &&
        (text.find_first_of(".?!,") == 1 || text.starts_with(" n't") || text.starts_with(" 'm") ||
         text.starts_with(" 's") || text.starts_with(" 've") || text.starts_with(" 're"));
    return PieceModel::write(id, joinsWithSpaces && (isFirst || closesUp));
  }

private:
  void readModel(const Component &model, const Component &splitter) {
    std::string type = typeOfModel(model);
    if (!model["vocab"].is_object())
      fail("{}: its model is {}, and Weft reads BPE, WordPiece and WordLevel from this file", file,
           model.isNull() ? "missing" : "of the type " + type);
    for (const auto &[name, id] : model["vocab"].items())
      setName(wholeNumberIn(id, file), name, model["vocab"].size(), file);
    auto ids = model["vocab"].get<PieceIds>();
    if (auto found = ids.find(model.get<std::string>("unk_token", "")); found != ids.end())
      unknown = found->second;
    if ((type == "BPE") != (splitter.type() == "ByteLevel"))
      fail("{}: has the model {} with the pre_tokenizer '{}', and Weft implements BPE and "
           "ByteLevel only together",
           file, type, splitter.type());
    CutterSource source{model, file, ids, unknown};
    if (type == "BPE")
      cutter = makeMerger(source);
    else if (type == "WordPiece")
      cutter = makeMatcher(source);
    else if (type == "WordLevel")
      cutter = makeLookup(source);
    else
      model.refuseType();
    isByteLevel = type == "BPE";
    if (type == "WordPiece")
      continuation = model.get<std::string>("continuing_subword_prefix", "##");
  }

  void readDecoder(const Component &decoder) {
    std::string type = decoder.type();
    if (!decoder.isNull() && type != "Fuse" && type != (isByteLevel ? "ByteLevel" : "WordPiece"))
      decoder.refuseType();
    decoder.expect("prefix", continuation);
    joinsWithSpaces = !isByteLevel && type != "Fuse";
    closesPunctuation = type == "WordPiece" && decoder.get("cleanup", true);
    for (const std::string &name : names)
      spellings.push_back(isByteLevel ? bytesOfPiece(name) : spellWord(name));
  }

  std::string spellWord(const std::string &name) const {
    if (!continuation.empty() && name.starts_with(continuation))
      return name.substr(continuation.size());
    return joinsWithSpaces && name != "\n" ? " " + name : name;
  }

  std::vector<Piece> cut(std::string_view text) const override {
    if (addsSpace && !text.starts_with(' ')) {
      std::vector<Piece> pieces = cut(" " + std::string(text));
      for (Piece &piece : pieces)
        piece = {piece.id, std::max(piece.begin, 1U) - 1, piece.end - 1};
      return pieces;
    }
    std::vector<Piece> pieces;
    size_t done = 0;
    auto advance = [&](size_t end, bool keeps) {
      if (keeps && end > done)
        cutter->cut(text.substr(done, end - done), done, pieces);
      done = end;
    };
    for (std::string_view match : pattern->findAll(text)) {
      advance(match.begin() - text.begin(), splitting.keepsGaps);
      advance(match.end() - text.begin(), splitting.keepsMatches);
    }
    advance(text.size(), splitting.keepsGaps);
    return pieces;
  }

  std::string file, continuation;
  Splitting splitting;
  std::optional<Pattern> pattern;
  std::unique_ptr<WordCutter> cutter;
  std::vector<std::string> spellings;
  bool isByteLevel = false, addsSpace = false, joinsWithSpaces = false, closesPunctuation = false;
};

} // namespace

std::unique_ptr<PieceModel> readJsonTokenizer(std::string_view json, const std::string &name) {
  Json root = parseJson(json, name);
  return std::make_unique<JsonTokenizer>(Component(root, name, "top level"), name);
}

} // namespace weft::runtime
