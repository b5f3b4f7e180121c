#include "tools/weft/ForeignTokenizer.h"

#include "runtime/data/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/Normalizer.h"
#include "tools/weft/Unigram.h"

namespace weft::tools {
namespace {

using runtime::Component;
using runtime::Json;
using runtime::Marker;
using runtime::Path;
using runtime::Tokenizer;

constexpr const char *kOptionsFile = "tokenizer_config.json", *kUsualPieceFile = "spiece.model";

/// The options of a `BertNormalizer`, and their keys in `tokenizer_config.json`.
constexpr std::array<std::pair<const char *, const char *>, 3> kNormalizerOptions = {
    {{"lowercase", "do_lower_case"},
     {"strip_accents", "strip_accents"},
     {"handle_chinese_chars", "tokenize_chinese_chars"}}};

std::vector<std::string> readLinesOf(const Path &path) {
  std::vector<std::string> all;
  runtime::Lines lines({{path}, ""});
  while (std::optional<std::string_view> line = lines.next())
    all.emplace_back(*line);
  return all;
}

/// The files of a folder, as transformers puts them together.
class TokenizerFiles {
public:
  explicit TokenizerFiles(Path path) : folder(std::move(path)), options(readIfThere(kOptionsFile)) {
    options.update(readIfThere("special_tokens_map.json"));
  }

  bool has(const std::string &name) const { return !name.empty() && exists(folder / name); }

  std::shared_ptr<const Tokenizer> readPieces(const std::string &name, std::string steps) const {
    auto tokenizer = std::make_shared<Tokenizer>(
        Tokenizer::Files{{Tokenizer::kSentencePieceFile, runtime::readFile(folder / name)}},
        folder / name);
    if (Json json = readIfThere(Tokenizer::kJsonFile); isUnigram(json))
      return tokenizer->withCleanup(cleanupOfUnigram(json, folder / Tokenizer::kJsonFile));
    if (options.value("do_lower_case", false))
      steps += " lowercase";
    return tokenizer->withCleanup(runtime::describeCleanup(steps));
  }

  std::shared_ptr<const Tokenizer> readJson(const std::string &name) const {
    Json json = runtime::readJsonObject(folder / name);
    return isUnigram(json) ? readUnigram(json, folder / name) : finish(std::move(json), name);
  }

  std::shared_ptr<const Tokenizer> readWordPieces(const std::string &name) const {
    Json vocab = Json::object();
    for (int32_t id = 0; const std::string &line : readLinesOf(folder / name))
      vocab[line.substr(0, line.find_last_not_of(runtime::kSpaces) + 1)] = id++;
    Json json = describe({{"type", "WordPiece"},
                          {"vocab", vocab},
                          {"unk_token", special("unk_token", "[UNK]")},
                          {"continuing_subword_prefix", "##"},
                          {"max_input_chars_per_word", 100}},
                         {{"pad_token", "[PAD]"},
                          {"unk_token", "[UNK]"},
                          {"cls_token", "[CLS]"},
                          {"sep_token", "[SEP]"},
                          {"mask_token", "[MASK]"}});
    json["normalizer"] = {{"type", "BertNormalizer"},
                          {"clean_text", true},
                          {"lowercase", true},
                          {"handle_chinese_chars", true},
                          {"strip_accents", nullptr}};
    json["pre_tokenizer"] = {{"type", "BertPreTokenizer"}};
    json["decoder"] = {{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", true}};
    return finish(std::move(json), name);
  }

  std::shared_ptr<const Tokenizer> readMerges(const std::string &name) const {
    std::vector<std::string> merges = readLinesOf(folder / "merges.txt");
    std::erase_if(merges, [](const std::string &line) {
      return line.empty() || line.starts_with("#version");
    });
    const char *end = "<|endoftext|>";
    Json json = describe(
        {{"type", "BPE"}, {"vocab", runtime::readJsonObject(folder / name)}, {"merges", merges}},
        {{"bos_token", end},
         {"eos_token", end},
         {"unk_token", end},
         {"pad_token", ""},
         {"cls_token", ""},
         {"sep_token", ""},
         {"mask_token", ""}});
    json["pre_tokenizer"] = json["decoder"] = {
        {"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", true}};
    return finish(std::move(json), name);
  }

private:
  Json readIfThere(const std::string &name) const {
    return has(name) ? runtime::readJsonObject(folder / name) : Json::object();
  }

  std::string special(const std::string &role, const std::string &usual) const {
    Json token = options.value(role, Json());
    return token.is_null() ? usual
                           : (token.is_object() ? token["content"] : token).get<std::string>();
  }

  /// A `tokenizer.json` with this model, and the special tokens of `roles` that it has.
  Json describe(const Json &model, const std::map<std::string, std::string> &roles) const {
    std::map<int64_t, Json> tokens;
    auto add = [&](const std::string &content, int64_t id, bool isSpecial) {
      tokens[id] = {{"id", id},
                    {"content", content},
                    {"special", isSpecial},
                    {"normalized", !isSpecial},
                    {"lstrip", false},
                    {"rstrip", false},
                    {"single_word", false}};
    };
    Json known = readIfThere("added_tokens.json");
    for (const auto &[content, id] : known.items())
      add(content, id, false);
    known.update(model["vocab"]);
    Json specials = options.value("additional_special_tokens", Json::array());
    for (const auto &[role, usual] : roles)
      specials.push_back(special(role, usual));
    for (const Json &content : specials)
      if (content.is_string() && !content.get_ref<const std::string &>().empty() &&
          known.contains(content))
        add(content, known[content], true);
    Json described = options.value("added_tokens_decoder", Json::object());
    for (const auto &[key, token] : described.items()) {
      int64_t id = runtime::parseJson(key, (folder / kOptionsFile).string());
      add(token.at("content"), id, false);
      tokens[id].update(token);
    }
    Json json = {{"version", "1.0"}, {"model", model}, {"added_tokens", Json::array()}};
    for (const auto &[id, token] : tokens)
      json["added_tokens"].push_back(token);
    return json;
  }

  /// Weft does not read this, but an export must say where transformers would put the markers.
  Json describeMarkers(const Json &vocab) const {
    std::string first = special("cls_token", "[CLS]"), last = special("sep_token", "[SEP]");
    if (!vocab.contains(first) || !vocab.contains(last))
      return {};
    return {{"type", "BertProcessing"},
            {"cls", Json::array({first, vocab[first]})},
            {"sep", Json::array({last, vocab[last]})}};
  }

  /// Where the options and the description disagree, transformers follows the options.
  std::shared_ptr<const Tokenizer> finish(Json json, const std::string &name) const {
    Component root(json, folder / name, "top level");
    if (root.child("normalizer").type() == "BertNormalizer")
      for (auto [own, key] : kNormalizerOptions)
        if (options.contains(key))
          json["normalizer"][own] = options[key];
    if (root.child("pre_tokenizer").type() == "ByteLevel" && options.contains("add_prefix_space"))
      json["pre_tokenizer"]["add_prefix_space"] = options["add_prefix_space"];
    if (root["post_processor"].is_null() && root.child("model").type() == "WordPiece")
      json["post_processor"] = describeMarkers(root.child("model")["vocab"]);
    return std::make_shared<Tokenizer>(Tokenizer::Files{{Tokenizer::kJsonFile, json.dump()}},
                                       folder / name);
  }

  Path folder;
  Json options;
};

std::shared_ptr<const Tokenizer> readAnyTokenizer(const Path &folder, const std::string &file,
                                                  const std::string &steps) {
  TokenizerFiles files(folder);
  for (const std::string &name : std::initializer_list<std::string>{
           file, Tokenizer::kJsonFile, "vocab.txt", "vocab.json", kUsualPieceFile}) {
    if (!files.has(name))
      continue;
    if (name == "vocab.json")
      return files.readMerges(name);
    if (name.ends_with(".json"))
      return files.readJson(name);
    return name.ends_with(".txt") ? files.readWordPieces(name) : files.readPieces(name, steps);
  }
  return nullptr;
}

/// Makes the class that a model's type implies agree with `tokenizer.json`, should it be used.
Json describeOptions(const Tokenizer &tokenizer, const Component &root) {
  Json options = Json::object();
  for (auto [marker, role] : {std::pair{Marker::Unknown, "unk_token"},
                              {Marker::Classification, "cls_token"},
                              {Marker::Separator, "sep_token"},
                              {Marker::Mask, "mask_token"},
                              {Marker::EndOfText, "eos_token"},
                              {Marker::Padding, "pad_token"}})
    if (std::optional<int32_t> id = tokenizer.find(marker); id && tokenizer.isSpecial(*id))
      options[role] = tokenizer.nameOf(*id);
  Component normalizer = root.child("normalizer");
  if (normalizer.type() == "BertNormalizer")
    for (auto [own, key] : kNormalizerOptions)
      options[key] = normalizer[own];
  for (const Component &step : normalizer.children("normalizers"))
    if (step.type() == "Lowercase")
      options["do_lower_case"] = true;
  if (Component splitter = root.child("pre_tokenizer"); splitter.type() == "ByteLevel")
    options["add_prefix_space"] = splitter.get("add_prefix_space", true);
  if (tokenizer.find(Marker::Separator))
    options["model_input_names"] = {"input_ids", "token_type_ids", "attention_mask"};
  return options;
}

} // namespace

std::shared_ptr<const Tokenizer>
importTokenizer(const Path &folder, const std::string &file,
                const std::map<std::string, runtime::Constant> &settings) {
  try {
    return readAnyTokenizer(folder, file, runtime::cleanupSteps(settings));
  } catch (const Json::exception &error) {
    runtime::refuseShape(folder.string() + ": its tokenizer", error);
  }
}

void exportTokenizer(const Tokenizer *tokenizer, const Path &folder, const std::string &file) {
  bool namesPieces = file.ends_with(".model");
  remove(folder / Tokenizer::kJsonFile);
  remove(folder / kOptionsFile);
  if (namesPieces)
    remove(folder / file);
  if (!tokenizer)
    return;
  auto pieces = tokenizer->files().find(Tokenizer::kSentencePieceFile);
  bool hasPieces = pieces != tokenizer->files().end();
  if (hasPieces && namesPieces)
    runtime::writeFile(folder / file, pieces->second);
  Json json = hasPieces ? describeUnigram(*tokenizer)
                        : Json::parse(tokenizer->files().at(Tokenizer::kJsonFile));
  if (json.is_null()) {
    runtime::notice("{} is not a plain unigram model, so no {} is written", tokenizer->name(),
                    Tokenizer::kJsonFile);
    return;
  }
  Json options = describeOptions(*tokenizer, {json, tokenizer->name(), "top level"});
  // A SentencePiece model does not say where markers go, and the class of the model's type does.
  if (hasPieces && namesPieces) {
    options.erase("eos_token");
    options.erase("model_input_names");
  } else {
    options["tokenizer_class"] = "PreTrainedTokenizerFast";
  }
  runtime::writeFile(folder / Tokenizer::kJsonFile, json.dump() + "\n");
  runtime::writeFile(folder / kOptionsFile, options.dump(2) + "\n");
}

} // namespace weft::tools
