#include "tools/weft/Unigram.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/AddedTokens.h"

#include "llvm/Support/Base64.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/LEB128.h"

#include <bit>
#include <set>

namespace weft::tools {
namespace {

using runtime::Component;
using runtime::Json;
using runtime::Tokenizer;

// The SentencePiece library keeps its protocol buffers to itself. These are their numbers.
constexpr int kPiecesField = 1, kTrainerField = 2, kNormalizerField = 3;
constexpr int kTextField = 1, kScoreField = 2, kKindField = 3;
constexpr int kAlgorithmField = 3, kSuffixField = 24, kByteFallbackField = 35;
constexpr int kTableField = 2, kPrefixField = 3, kCollapseField = 4;
constexpr uint64_t kNormalKind = 1, kUnknownKind = 2, kControlKind = 3, kUnigramAlgorithm = 1;
constexpr int kVarintWire = 0, kFixed64Wire = 1, kBytesWire = 2, kFixed32Wire = 5;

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

std::string varint(uint64_t value) {
  std::array<uint8_t, 10> bytes{};
  return {bytes.begin(), bytes.begin() + llvm::encodeULEB128(value, bytes.data())};
}

std::string bytesField(int field, const std::string &bytes) {
  return varint(field << 3 | kBytesWire) + varint(bytes.size()) + bytes;
}

std::string encodePiece(const std::string &text, float score, uint64_t kind) {
  auto bits = std::bit_cast<std::array<char, 4>>(score);
  return bytesField(kPiecesField, bytesField(kTextField, text) +
                                      varint(kScoreField << 3 | kFixed32Wire) +
                                      std::string(bits.begin(), bits.end()) +
                                      varint(kKindField << 3 | kVarintWire) + varint(kind));
}

/// The members of a `Sequence`, or else the component alone.
std::vector<Component> stepsOf(const Component &component, const char *list) {
  if (component.isNull())
    return {};
  return component.type() == "Sequence" ? component.children(list) : std::vector{component};
}

/// SentencePiece cuts at white space and marks the start of every word, and so must the file.
void checkSplitting(const Component &splitter) {
  std::vector<Component> steps = stepsOf(splitter, "pretokenizers");
  if (steps.size() != 2 || steps[0].type() != "WhitespaceSplit" || steps[1].type() != "Metaspace")
    splitter.refuse(splitter.type() == "Sequence" ? "pretokenizers" : "type");
  steps[1].expect("replacement", kWordMark);
  steps[1].expect("prepend_scheme", "always");
  steps[1].expect("add_prefix_space", true);
}

std::string encodePieces(const Component &root) {
  Component model = root.child("model");
  model.allowKeys({"vocab", "unk_id", "byte_fallback"});
  model.expect("byte_fallback", false);
  std::set<size_t> specials;
  for (const Json &token : root["added_tokens"])
    if (token.value("special", false))
      specials.insert(token.at("id").get<size_t>());
  std::string encoded;
  for (size_t id = 0; const Json &piece : model["vocab"]) {
    uint64_t kind = specials.contains(id) ? kControlKind : kNormalKind;
    encoded += encodePiece(piece.at(0), piece.at(1), model["unk_id"] == id++ ? kUnknownKind : kind);
  }
  return encoded;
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

std::string encodeUnigram(const Json &json, const std::string &file) {
  Component root(json, file, "top level");
  checkSplitting(root.child("pre_tokenizer"));
  std::vector<char> table;
  for (const Component &step : stepsOf(root.child("normalizer"), "normalizers"))
    if (step.type() == "Precompiled" &&
        llvm::errorToBool(
            llvm::decodeBase64(step.get<std::string>("precompiled_charsmap", ""), table)))
      step.refuse("precompiled_charsmap");
  return encodePieces(root) +
         bytesField(kNormalizerField, bytesField(kTableField, {table.begin(), table.end()}));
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
