#pragma once

#include "runtime/tokens/AddedTokens.h"
#include "runtime/tokens/WordCutter.h"

namespace weft::runtime {

/// What a Hugging Face folder says of its tokenizer outside `tokenizer.json`, as transformers puts
/// it together: options, special and added tokens, and the tokens that end a generated text.
class TokenizerConfig {
public:
  static constexpr const char *kFile = "tokenizer_config.json";
  /// The options of a `BertNormalizer`, and their keys in that file.
  static constexpr std::array<std::pair<const char *, const char *>, 3> kNormalizerOptions = {
      {{"lowercase", "do_lower_case"},
       {"strip_accents", "strip_accents"},
       {"handle_chinese_chars", "tokenize_chinese_chars"}}};

  explicit TokenizerConfig(Path path);

  /// Sets what the tokenizer's class gives the options that the folder leaves out. Its templates
  /// are "single" and "pair", such as "cls_token:0 A:0 sep_token:0".
  void assume(Json classDefaults) { defaults = std::move(classDefaults); }
  /// Null if it is not set.
  Json option(const std::string &key) const;
  /// The text of a role such as "unk_token", or empty.
  std::string special(const std::string &role) const;
  /// An empty object if the folder lacks the file.
  Json readIfThere(const std::string &name) const;

  /// The tokenizer that `description`, a `tokenizer.json`, becomes under these options.
  std::shared_ptr<const Tokenizer> apply(Json description, const std::string &name) const;
  /// Completes the `added_tokens` and the `post_processor` of `description`, whose model has the
  /// tokens `ids`. Returns what a `tokenizer.json` has no place for.
  Json completeTokens(Json &description, PieceIds ids) const;

private:
  using Tokens = std::map<int32_t, AddedToken>;

  Tokens listedTokens(const Json &description, const PieceIds &ids) const;
  std::vector<std::pair<Json, bool>> specialTokens() const;
  void addSpecialTokens(Tokens &tokens, PieceIds &ids) const;
  Json describeTemplate(const PieceIds &ids) const;
  Json endTokens(int32_t size) const;
  AddedToken readToken(Json entry, int32_t id) const;

  Path folder;
  Json options, defaults = Json::object();
};

} // namespace weft::runtime
