#include "tools/weft/Unigram.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/AddedTokens.h"

#include "llvm/Support/Base64.h"
#include "llvm/Support/DataExtractor.h"

#include <bit>

namespace weft::tools {
namespace {

using runtime::Component;
using runtime::Json;
using runtime::Tokenizer;

// The SentencePiece library keeps its protocol buffers to itself. These are their numbers.
constexpr int kPiecesField = 1, kTrainerField = 2, kNormalizerField = 3;
constexpr int kScoreField = 2;
constexpr int kAlgorithmField = 3, kSuffixField = 24, kByteFallbackField = 35;
constexpr int kTableField = 2, kPrefixField = 3, kCollapseField = 4;
constexpr uint64_t kUnigramAlgorithm = 1;
constexpr int kVarintWire = 0, kFixed64Wire = 1, kBytesWire = 2;

constexpr const char *kWordMark = "▁";

/// One level of a protocol buffer that the library has already accepted.
struct ProtoMessage {
  explicit ProtoMessage(llvm::StringRef encoded) {
    llvm::DataExtractor data(encoded, /*IsLittleEndian=*/true, /*AddressSize=*/0);
    for (uint64_t at = 0; at < encoded.size();) {
      uint64_t key = data.getULEB128(&at), field = key >> 3;
      if ((key & 7) == kVarintWire)
        numbers[field] = data.getULEB128(&at);
      else if ((key & 7) == kBytesWire)
        bytes[field].push_back(data.getBytes(&at, data.getULEB128(&at)));
      else
        numbers[field] = data.getUnsigned(&at, (key & 7) == kFixed64Wire ? 8 : 4);
    }
  }

  uint64_t number(int field, uint64_t usual) const {
    return numbers.contains(field) ? numbers.at(field) : usual;
  }
  llvm::StringRef last(int field) const {
    return bytes.contains(field) ? bytes.at(field).back() : "";
  }

  std::map<uint64_t, uint64_t> numbers;
  std::map<uint64_t, std::vector<llvm::StringRef>> bytes;
};

/// The members of a `Sequence`, or else the component alone.
std::vector<Component> stepsOf(const Component &component, const char *list) {
  if (component.isNull())
    return {};
  return component.type() == "Sequence" ? component.children(list) : std::vector{component};
}

Json sequenceOf(const Json &steps) { return {{"type", "Sequence"}, {"normalizers", steps}}; }

/// Whether a `tokenizer.json` can say all that the model does.
bool isPlainUnigram(const ProtoMessage &model) {
  ProtoMessage trainer(model.last(kTrainerField)), normalizer(model.last(kNormalizerField));
  return trainer.number(kAlgorithmField, kUnigramAlgorithm) == kUnigramAlgorithm &&
         !trainer.number(kSuffixField, 0) && !trainer.number(kByteFallbackField, 0) &&
         normalizer.number(kPrefixField, 1) && normalizer.number(kCollapseField, 1);
}

Json describeTable(const ProtoMessage &model) {
  Json steps = Json::array();
  if (llvm::StringRef table = ProtoMessage(model.last(kNormalizerField)).last(kTableField);
      !table.empty())
    steps.push_back({{"type", "Precompiled"}, {"precompiled_charsmap", llvm::encodeBase64(table)}});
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
  ProtoMessage message(model);
  return isPlainUnigram(message) ? describeTable(message) : Json();
}

Json describeUnigram(const Tokenizer &tokenizer) {
  ProtoMessage model(tokenizer.files().at(Tokenizer::kSentencePieceFile));
  if (!isPlainUnigram(model))
    return {};
  Json vocab, added = Json::array();
  for (int id = 0; llvm::StringRef piece : model.bytes[kPiecesField]) {
    auto score = static_cast<uint32_t>(ProtoMessage(piece).number(kScoreField, 0));
    vocab.push_back(Json::array({tokenizer.nameOf(id++), std::bit_cast<float>(score)}));
  }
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
