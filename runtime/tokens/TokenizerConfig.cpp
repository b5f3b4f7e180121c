#include "runtime/tokens/TokenizerConfig.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/PostProcessor.h"

namespace weft::runtime {
namespace {

/// A token is written as its text, or as an object with its options.
std::string textOf(const Json &token) {
  return token.is_null() ? ""
                         : (token.is_object() ? token.at("content") : token).get<std::string>();
}

int32_t sizeOf(const PieceIds &ids) {
  int32_t last = -1;
  for (const auto &[name, id] : ids)
    last = std::max(last, id);
  return std::min(last, INT32_MAX / 2) + 1;
}

} // namespace

TokenizerConfig::TokenizerConfig(Path path) : folder(std::move(path)), options(readIfThere(kFile)) {
  if (!options.contains("added_tokens_decoder"))
    options.update(readIfThere("special_tokens_map.json"));
}

Json TokenizerConfig::readIfThere(const std::string &name) const {
  return exists(folder / name) ? readJsonObject(folder / name) : Json::object();
}

Json TokenizerConfig::option(const std::string &key) const {
  return options.value(key, defaults.value(key, Json()));
}

std::string TokenizerConfig::special(const std::string &role) const { return textOf(option(role)); }

AddedToken TokenizerConfig::readToken(Json entry, int32_t id) const {
  entry.erase("__type");
  entry["id"] = id;
  return AddedToken::read({entry, folder / kFile, "added token"});
}

/// Those that a file gives an id. A token of the vocabulary keeps the one that it has there.
TokenizerConfig::Tokens TokenizerConfig::listedTokens(const Json &description,
                                                      const PieceIds &ids) const {
  Tokens tokens;
  auto add = [&](const Json &entry, const Json &id) {
    auto own = ids.find(textOf(entry));
    AddedToken token = readToken(entry, own == ids.end() ? wholeNumberIn(id, folder) : own->second);
    tokens[token.id] = token;
  };
  Json listed = options.value("added_tokens_decoder", Json());
  Json older = listed.is_null() ? readIfThere("added_tokens.json") : Json::object();
  std::vector<std::pair<Json, bool>> specials = specialTokens();
  for (const auto &[text, id] : older.items()) {
    auto isNamed = [&](const auto &special) { return textOf(special.first) == text; };
    add({{"content", text}, {"special", std::ranges::any_of(specials, isNamed)}}, id);
  }
  for (const Json &entry : description.value("added_tokens", Json()))
    add(entry, entry.at("id"));
  for (const auto &[id, entry] : listed.items())
    add(entry, parseJson(id, (folder / kFile).string()));
  return tokens;
}

/// Each comes with whether the folder itself names it, and not only the tokenizer's class.
std::vector<std::pair<Json, bool>> TokenizerConfig::specialTokens() const {
  std::vector<std::pair<Json, bool>> tokens;
  // They are counted from the end of the vocabulary.
  if (Json sentinels = option("extra_ids"); !sentinels.is_null())
    for (int32_t left = std::min(wholeNumberIn(sentinels, folder), 1 << 16); left > 0; --left)
      tokens.emplace_back(formatted("<extra_id_{}>", left - 1),
                          !exists(folder / Tokenizer::kJsonFile));
  for (const char *role : Tokenizer::kRoles)
    tokens.emplace_back(option(role), options.contains(role));
  for (const auto &[key, token] : options.items())
    if (key.ends_with("_token") && (token.is_string() || token.contains("content")))
      tokens.emplace_back(token, true);
  for (const char *key : {"additional_special_tokens", "extra_special_tokens"})
    for (const Json &token : option(key))
      tokens.emplace_back(token, options.contains(key));
  return tokens;
}

void TokenizerConfig::addSpecialTokens(Tokens &tokens, PieceIds &ids) const {
  int32_t size = sizeOf(ids);
  for (const auto &[token, isNamed] : specialTokens()) {
    std::string text = textOf(token);
    if (text.empty() || (!isNamed && !ids.contains(text)))
      continue;
    auto [known, isNew] = ids.try_emplace(text, size);
    size += isNew;
    Json entry = token.is_object() ? token : Json{{"content", text}};
    entry["special"] = true;
    tokens.try_emplace(known->second, readToken(entry, known->second)).first->second.isSpecial =
        true;
  }
}

/// Null if it would add nothing, or a token that the vocabulary lacks.
Json TokenizerConfig::describeTemplate(const PieceIds &ids) const {
  // transformers reads these two options only in the absence of a tokenizer.json.
  auto around = [&](const char *text, int segment) {
    auto role = [&](const std::string &name) {
      bool isAdded = !exists(folder / Tokenizer::kJsonFile) && option("add_" + name) == true;
      return isAdded ? formatted("{}:{}", name, segment) : "";
    };
    return formatted("{} {}:{} {} ", role("bos_token"), text, segment, role("eos_token"));
  };
  Json processor = {{"type", "TemplateProcessing"}};
  for (const auto &[form, usual] :
       {std::pair{"single", around("A", 0)}, {"pair", around("A", 0) + around("B", 1)}})
    for (const std::string &item : splitAtSpaces(defaults.value(form, usual))) {
      std::string name = item.substr(0, item.find(':'));
      int segment = std::stoi(item.substr(name.size() + 1));
      if (name == "A" || name == "B") {
        processor[form].push_back({{"Sequence", {{"id", name}, {"type_id", segment}}}});
        continue;
      }
      std::string text = special(name);
      if (!ids.contains(text))
        return {};
      processor[form].push_back({{"SpecialToken", {{"id", text}, {"type_id", segment}}}});
      processor["special_tokens"][text] = {
          {"id", text}, {"ids", Json::array({ids.at(text)})}, {"tokens", Json::array({text})}};
    }
  return processor.contains("special_tokens") ? processor : Json();
}

/// A config that was made for another vocabulary may name an id that this one lacks.
Json TokenizerConfig::endTokens(int32_t size) const {
  Json named = readIfThere("generation_config.json").value("eos_token_id", Json());
  if (named.is_null())
    named = readIfThere("config.json").value("eos_token_id", Json());
  Json ends = Json::array();
  for (const Json &id : named)
    if (id.is_number_unsigned() && id < size)
      ends.push_back(id);
  return ends;
}

Json TokenizerConfig::completeTokens(Json &description, PieceIds ids) const {
  Tokens tokens = listedTokens(description, ids);
  for (const auto &[id, token] : tokens)
    ids[token.text] = id;
  addSpecialTokens(tokens, ids);
  Json &added = description["added_tokens"] = Json::array();
  for (const auto &[id, token] : tokens)
    added.push_back(token.describe());

  Json &processor = description["post_processor"];
  if (readPostProcessor({processor, folder / Tokenizer::kJsonFile, "post_processor"}).size() == 0)
    if (Json implied = describeTemplate(ids); !implied.is_null())
      processor = implied;

  Json rest = Json::object();
  for (const char *role : Tokenizer::kRoles)
    if (std::string text = special(role); !text.empty() && ids.contains(text))
      rest["special_tokens"][role] = ids.at(text);
  if (Json ends = endTokens(sizeOf(ids)); !ends.empty())
    rest["end_tokens"] = ends;
  // transformers writes the absence of a longest length as a number too large for an integer.
  for (const char *key : {"model_max_length", "padding_side", "truncation_side", "chat_template"})
    if (Json value = options.value(key, Json()); !value.is_null() && !value.is_number_float())
      rest["options"][key] = value;
  if (Path file = folder / "chat_template.jinja"; exists(file))
    rest["options"]["chat_template"] = readFile(file);
  Json generation = readIfThere("generation_config.json");
  for (const auto &[key, value] : generation.items())
    if (!value.is_null() && !key.starts_with('_') && !key.ends_with("_token_id") &&
        key != "transformers_version")
      rest["generation"][key] = value;
  return rest;
}

/// Where the options and the description disagree, transformers follows the options.
std::shared_ptr<const Tokenizer> TokenizerConfig::apply(Json description,
                                                        const std::string &name) const {
  Component root(description, name, "top level");
  if (root.child("normalizer").type() == "BertNormalizer")
    for (auto [own, key] : kNormalizerOptions)
      if (options.contains(key))
        description["normalizer"][own] = options[key];
  if (Json addsSpace = option("add_prefix_space");
      root.child("pre_tokenizer").type() == "ByteLevel" && !addsSpace.is_null())
    description["pre_tokenizer"]["add_prefix_space"] = addsSpace;
  if (std::string unknown = textOf(options.value("unk_token", Json()));
      root.child("model").type() == "WordPiece" && !unknown.empty())
    description["model"]["unk_token"] = unknown;

  Json rest = completeTokens(description, idsInVocabulary(root.child("model")["vocab"], name));
  Tokenizer::Files files = {{Tokenizer::kJsonFile, description.dump()}};
  Tokenizer::addFile(files, Tokenizer::kTokensFile, rest);
  return std::make_shared<Tokenizer>(std::move(files), name);
}

} // namespace weft::runtime
