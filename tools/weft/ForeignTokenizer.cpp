#include "tools/weft/ForeignTokenizer.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/Normalizer.h"
#include "runtime/tokens/TokenizerConfig.h"
#include "tools/weft/Conventions.h"
#include "tools/weft/Unigram.h"

#include "llvm/ADT/StringRef.h"

namespace weft::tools {
namespace {

using runtime::Component;
using runtime::fail;
using runtime::Json;
using runtime::Marker;
using runtime::Path;
using runtime::Tokenizer;
using runtime::TokenizerConfig;

constexpr const char *kWordPieceFile = "vocab.txt", *kMergedFile = "vocab.json",
                     *kUsualPieceFile = "spiece.model", *kAnyPieceFile = ".model";

std::vector<std::string> readLinesOf(const Path &path) {
  std::vector<std::string> all;
  runtime::Lines lines({{path}, ""});
  while (std::optional<std::string_view> line = lines.next())
    all.emplace_back(*line);
  return all;
}

/// The entry of `transformers.json` for a tokenizer's class or a model's type, or null.
const Json *findClass(llvm::StringRef name) {
  name.consume_back("Fast");
  name.consume_back("Tokenizer");
  std::string plain = name.lower();
  std::erase_if(plain, [](char letter) { return letter == '-' || letter == '_'; });
  for (const Json &entry : conventions("tokenizers"))
    if (matchesWhole(entry["classes"], plain))
      return &entry;
  return nullptr;
}

/// The files of a folder, as transformers puts them together.
class TokenizerFiles {
public:
  /// `name` is the file with the vocabulary.
  TokenizerFiles(Path path, const std::string &name)
      : folder(std::move(path)), file(folder / name), config(folder),
        kind(name == kMergedFile       ? kMergedFile
             : name.ends_with(".json") ? Tokenizer::kJsonFile
             : name.ends_with(".txt")  ? kWordPieceFile
                                       : kAnyPieceFile),
        described(config.readIfThere(kind == Tokenizer::kJsonFile ? name : Tokenizer::kJsonFile)) {
    assumeClass();
  }

  std::shared_ptr<const Tokenizer> read(const std::string &cleanupSteps) const {
    if (kind == kMergedFile)
      return readMerges();
    if (kind == kWordPieceFile)
      return readWordPieces();
    if (kind == kAnyPieceFile)
      return readPieces(cleanupSteps);
    return config.apply(described, file);
  }

private:
  /// A vocabulary alone does not say how text is cut or which special tokens it gets. The class
  /// does.
  void assumeClass() {
    Json model = config.readIfThere("config.json"), named = config.option("tokenizer_class");
    if (named.is_null())
      named = model.value("tokenizer_class", Json());
    bool isGeneric = named == "PreTrainedTokenizerFast" || named == "TokenizersBackend";
    std::string name = named.is_null() ? model.value("model_type", "") : named.get<std::string>();
    const Json *entry = findClass(name);
    if (entry && (kind == Tokenizer::kJsonFile || (*entry)["file"] == kind)) {
      config.assume((*entry)["defaults"]);
      return;
    }
    bool isForeign =
        (!named.is_null() && !isGeneric) || (entry && (*entry)["file"] == Tokenizer::kJsonFile);
    if (described.empty() && isForeign)
      fail("{}: belongs to the tokenizer of '{}', which Weft reads only from a {}", file.string(),
           name, Tokenizer::kJsonFile);
    if (kind != kWordPieceFile && kind != kMergedFile)
      return;
    const Json &all = conventions("tokenizers");
    auto usual =
        std::ranges::find_if(all, [&](const Json &other) { return other["file"] == kind; });
    config.assume((*usual)["defaults"]);
  }

  /// The parts of `tokenizer.json` that hold whichever file gives the vocabulary.
  Json describeTokens() const {
    return {{"added_tokens", described.value("added_tokens", Json())},
            {"post_processor", described.value("post_processor", Json())}};
  }

  std::shared_ptr<const Tokenizer> readWordPieces() const {
    Json vocab = Json::object(), json = describeTokens();
    for (int32_t id = 0; const std::string &line : readLinesOf(file))
      vocab[line.substr(0, line.find_last_not_of(runtime::kSpaces) + 1)] = id++;
    json["version"] = "1.0";
    json["model"] = {{"type", "WordPiece"},
                     {"vocab", vocab},
                     {"unk_token", config.special("unk_token")},
                     {"continuing_subword_prefix", "##"},
                     {"max_input_chars_per_word", 100}};
    json["normalizer"] = described.value("normalizer", Json{{"type", "BertNormalizer"},
                                                            {"clean_text", true},
                                                            {"lowercase", true},
                                                            {"handle_chinese_chars", true},
                                                            {"strip_accents", nullptr}});
    json["pre_tokenizer"] = {{"type", "BertPreTokenizer"}};
    json["decoder"] = {{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", true}};
    return config.apply(std::move(json), file);
  }

  std::shared_ptr<const Tokenizer> readMerges() const {
    std::vector<std::string> merges = readLinesOf(folder / "merges.txt");
    std::erase_if(merges, [](const std::string &line) {
      return line.empty() || line.starts_with("#version");
    });
    Json json = describeTokens();
    json["version"] = "1.0";
    json["model"] = {{"type", "BPE"}, {"vocab", runtime::readJsonObject(file)}, {"merges", merges}};
    json["pre_tokenizer"] = json["decoder"] = {
        {"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", true}};
    return config.apply(std::move(json), file);
  }

  std::shared_ptr<const Tokenizer> readPieces(std::string steps) const {
    std::string model = runtime::readFile(file);
    Tokenizer bare({{Tokenizer::kSentencePieceFile, model}}, file);
    if (isUnigram(described) && !keepsIds(bare))
      return config.apply(described, folder / Tokenizer::kJsonFile);
    if (!keepsIds(bare))
      fail("{}: numbers its tokens otherwise than the other files of the tokenizer", file.string());
    if (isUnigram(described))
      return finishPieces(model, normalizersOfUnigram(described, folder / Tokenizer::kJsonFile));
    if (config.option("do_lower_case") == true)
      steps += " lowercase";
    return finishPieces(model, {runtime::describeCleanup(steps), tableOfUnigram(model)});
  }

  /// Some classes move a SentencePiece model's ids, to make room for special tokens.
  bool keepsIds(const Tokenizer &bare) const {
    runtime::PieceIds ids = idsOf(bare);
    auto agrees = [&](const Json &name, const Json &id) {
      auto own = ids.find(name);
      return own == ids.end() || own->second == id;
    };
    const Json &vocab = Component(described, file, "").child("model")["vocab"];
    for (int32_t row = 0; const auto &[name, entry] : vocab.items())
      if (!(vocab.is_array() ? agrees(entry.at(0), row++) : agrees(name, entry)))
        return false;
    Json listed = config.option("added_tokens_decoder");
    return std::ranges::all_of(listed.items(), [&](const auto &token) {
      return agrees(token.value().at("content"), runtime::parseJson(token.key(), file.string()));
    });
  }

  static runtime::PieceIds idsOf(const Tokenizer &tokenizer) {
    runtime::PieceIds ids;
    for (int32_t id = 0; id < tokenizer.size(); ++id)
      ids[tokenizer.nameOf(id)] = id;
    return ids;
  }

  std::shared_ptr<const Tokenizer> finishPieces(const std::string &model,
                                                const UnigramNormalizers &normalizers) const {
    if (config.option("add_prefix_space") == false)
      fail("{}: has \"add_prefix_space\": false, which Weft does not implement for SentencePiece",
           (folder / TokenizerConfig::kFile).string());
    Tokenizer::Files files = {{Tokenizer::kSentencePieceFile, model}};
    Json json = describeTokens();
    Json tokens = config.completeTokens(json, idsOf(Tokenizer(files, file)));
    tokens.update(json);
    if (!normalizers.table.is_null())
      tokens["normalizer"] = normalizers.table;
    Tokenizer::addFile(files, Tokenizer::kTokensFile, tokens);
    return Tokenizer(files, file).withCleanup(normalizers.cleanup);
  }

  Path folder, file;
  TokenizerConfig config;
  std::string kind;
  /// The folder's `tokenizer.json`, or an empty object.
  Json described;
};

/// A tokenizer that no checkpoint gave has its special tokens only by their spellings.
Json describeRoles(const Tokenizer &tokenizer) {
  Json options = Json::object();
  for (auto [marker, role] : {std::pair{Marker::Unknown, "unk_token"},
                              {Marker::Classification, "cls_token"},
                              {Marker::Separator, "sep_token"},
                              {Marker::Mask, "mask_token"},
                              {Marker::EndOfText, "eos_token"},
                              {Marker::Padding, "pad_token"}})
    if (std::optional<int32_t> id = tokenizer.find(marker);
        id && tokenizer.isSpecial(*id) && tokenizer.roles().empty())
      options[role] = tokenizer.nameOf(*id);
  for (const auto &[role, id] : tokenizer.roles())
    options[role] = tokenizer.nameOf(id);
  return options;
}

/// The roles, and the options that came from a checkpoint and matter only to transformers.
Json describeCommonOptions(const Tokenizer &tokenizer) {
  Json options = describeRoles(tokenizer);
  if (Json kept = tokenizer.ownFile(Tokenizer::kTokensFile).value("options", Json());
      kept.is_object())
    options.update(kept);
  return options;
}

/// Makes the class that a model's type implies agree with `tokenizer.json`, should it be used.
Json describeOptions(const Tokenizer &tokenizer, const Component &root) {
  Json options = describeCommonOptions(tokenizer);
  Component normalizer = root.child("normalizer");
  if (normalizer.type() == "BertNormalizer")
    for (auto [own, key] : TokenizerConfig::kNormalizerOptions)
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

/// For a SentencePiece model that no `tokenizer.json` goes with.
Json describeOptionsAlone(const Tokenizer &tokenizer) {
  Json options = describeCommonOptions(tokenizer);
  for (const auto &[id, token] : tokenizer.addedTokens())
    (options["added_tokens_decoder"][std::to_string(id)] = token.describe()).erase("id");
  options["add_bos_token"] = !tokenizer.textTemplate().before.empty();
  options["add_eos_token"] = !tokenizer.textTemplate().after.empty();
  return options;
}

} // namespace

std::shared_ptr<const Tokenizer>
importTokenizer(const Path &folder, const std::string &file,
                const std::map<std::string, runtime::Constant> &settings) {
  try {
    for (const std::string &name : std::initializer_list<std::string>{
             file, Tokenizer::kJsonFile, kWordPieceFile, kMergedFile, kUsualPieceFile})
      if (!name.empty() && exists(folder / name))
        return TokenizerFiles(folder, name).read(runtime::cleanupSteps(settings));
  } catch (const Json::exception &error) {
    runtime::refuseShape(folder.string() + ": its tokenizer", error);
  }
  return nullptr;
}

Tokenizer::Files exportTokenizer(const Tokenizer &tokenizer, const std::string &file) {
  auto pieces = tokenizer.files().find(Tokenizer::kSentencePieceFile);
  bool hasPieces = pieces != tokenizer.files().end(), namesPieces = file.ends_with(kAnyPieceFile);
  Json json = hasPieces ? describeUnigram(tokenizer)
                        : Json::parse(tokenizer.files().at(Tokenizer::kJsonFile));
  Tokenizer::Files files;
  if (hasPieces && (namesPieces || json.is_null()))
    files[namesPieces ? Path(file).filename().string() : pieces->first] = pieces->second;
  if (json.is_null()) {
    files[TokenizerConfig::kFile] = describeOptionsAlone(tokenizer).dump(2) + "\n";
    return files;
  }
  Json options = describeOptions(tokenizer, {json, tokenizer.name(), "top level"});
  // The class of the model's type reads the SentencePiece model, and has its own defaults.
  if (hasPieces && namesPieces) {
    if (!tokenizer.roles().contains("eos_token"))
      options.erase("eos_token");
    options.erase("model_input_names");
  } else {
    options["tokenizer_class"] = "PreTrainedTokenizerFast";
  }
  files[Tokenizer::kJsonFile] = json.dump() + "\n";
  files[TokenizerConfig::kFile] = options.dump(2) + "\n";
  return files;
}

} // namespace weft::tools
