#include "tools/weft/Unigram.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/AddedTokens.h"
#include "runtime/tokens/SentencePieceFile.h"

#include "llvm/Support/Base64.h"

namespace weft::tools {
namespace {

using runtime::Component;
using runtime::Json;
using runtime::SentencePieceFile;
using runtime::Tokenizer;

constexpr const char *kWordMark = "▁";

/// The members of a `Sequence`, or else the component alone.
std::vector<Component> stepsOf(const Component &component, const char *list) {
  if (component.isNull())
    return {};
  return component.type() == "Sequence" ? component.children(list) : std::vector{component};
}

Json sequenceOf(const Json &steps) { return {{"type", "Sequence"}, {"normalizers", steps}}; }

/// Whether a `tokenizer.json` can say all that the model does.
bool isPlainUnigram(const SentencePieceFile &model) {
  return model.algorithm == SentencePieceFile::Algorithm::Unigram && !model.marksEnds &&
         !model.fallsBackToBytes && model.addsSpace && model.collapsesSpaces;
}

Json describeTable(const SentencePieceFile &model) {
  Json steps = Json::array();
  if (!model.characterMap.empty())
    steps.push_back({{"type", "Precompiled"},
                     {"precompiled_charsmap", llvm::encodeBase64(model.characterMap)}});
  return sequenceOf(steps);
}

} // namespace

bool isUnigram(const Json &json) {
  return Component(json, "", "").child("model")["vocab"].is_array();
}

UnigramNormalizers normalizersOfUnigram(const Json &json, const std::string &file) {
  Json cleanup = Json::array(), table = Json::array();
  for (const Component &step :
       stepsOf(Component(json, file, "").child("normalizer"), "normalizers")) {
    bool collapsesSpaces = step["pattern"] == Json{{"Regex", " {2,}"}} && step["content"] == " ";
    if (!collapsesSpaces)
      (table.empty() && step.type() != "Precompiled" ? cleanup : table).push_back(step.object());
  }
  return {sequenceOf(cleanup), sequenceOf(table)};
}

Json tableOfUnigram(const std::string &model) {
  SentencePieceFile message(model, Tokenizer::kSentencePieceFile);
  return isPlainUnigram(message) ? describeTable(message) : Json();
}

Json describeUnigram(const Tokenizer &tokenizer) {
  SentencePieceFile model(tokenizer.files().at(Tokenizer::kSentencePieceFile), tokenizer.name());
  if (!isPlainUnigram(model))
    return {};
  Json vocab, added = Json::array();
  for (int id = 0; const SentencePieceFile::Token &token : model.tokens)
    vocab.push_back(Json::array({tokenizer.nameOf(id++), token.score}));
  for (const auto &[id, token] : tokenizer.addedTokens())
    added.push_back(token.describe());
  Json tokens = tokenizer.ownFile(Tokenizer::kTokensFile), steps = Json::array();
  for (const Json &sequence :
       {tokenizer.ownFile(Tokenizer::kCleanupFile).value("normalizer", sequenceOf(steps)),
        tokens.value("normalizer", describeTable(model))})
    for (const Json &step : sequence.at("normalizers"))
      steps.push_back(step);
  Json marking = {{"type", "Metaspace"}, {"replacement", kWordMark}, {"prepend_scheme", "always"}};
  return {{"version", "1.0"},
          {"added_tokens", added},
          {"post_processor", tokens.value("post_processor", Json())},
          {"normalizer", sequenceOf(steps)},
          {"pre_tokenizer",
           {{"type", "Sequence"}, {"pretokenizers", {{{"type", "WhitespaceSplit"}}, marking}}}},
          {"decoder", marking},
          {"model",
           {{"type", "Unigram"},
            {"vocab", vocab},
            {"unk_id", tokenizer.require(runtime::Marker::Unknown)}}}};
}

} // namespace weft::tools
