#include "runtime/tokens/SentencePieceFile.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <unordered_set>

namespace weft::runtime {
namespace {

/// One level of a protocol buffer. Throws `std::out_of_range` if that is damaged.
class ProtoMessage {
public:
  explicit ProtoMessage(std::string_view encoded) : rest(encoded) {
    constexpr int kVarintWire = 0, kFixed64Wire = 1, kBytesWire = 2, kFixed32Wire = 5;
    while (!rest.empty()) {
      uint64_t key = takeVarint(), field = key >> 3, wire = key & 7;
      if (wire == kVarintWire) {
        numbers[field] = takeVarint();
      } else if (wire == kBytesWire) {
        parts[field].push_back(take(takeVarint()));
      } else if (wire == kFixed32Wire || wire == kFixed64Wire) {
        std::string_view bytes = take(wire == kFixed32Wire ? 4 : 8);
        std::memcpy(&(numbers[field] = 0), bytes.data(), bytes.size());
      } else {
        throw std::out_of_range("wire type");
      }
    }
  }

  uint64_t number(int field, uint64_t usual, uint64_t most = UINT64_MAX) const {
    uint64_t value = numbers.contains(field) ? numbers.at(field) : usual;
    if (value > most)
      throw std::out_of_range("enumerator");
    return value;
  }
  std::string_view last(int field) const {
    return parts.contains(field) ? parts.at(field).back() : "";
  }

  std::map<uint64_t, std::vector<std::string_view>> parts;

private:
  std::string_view take(size_t count) {
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  uint64_t takeVarint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      auto byte = static_cast<uint8_t>(take(1).front());
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80)
        return value;
    }
    throw std::out_of_range("varint");
  }

  std::string_view rest;
  std::map<uint64_t, uint64_t> numbers;
};

void readFields(const ProtoMessage &model, SentencePieceFile &file) {
  using Kind = SentencePieceFile::Kind;
  using Algorithm = SentencePieceFile::Algorithm;
  constexpr int kPieces = 1, kTrainer = 2, kNormalizer = 3;
  constexpr int kName = 1, kScore = 2, kKind = 3;
  constexpr int kAlgorithm = 3, kSuffix = 24, kByteFallback = 35;
  constexpr int kTable = 2, kPrefix = 3, kCollapse = 4, kEscape = 5;
  for (std::string_view encoded : model.parts.at(kPieces)) {
    ProtoMessage token(encoded);
    file.tokens.push_back(
        {std::string(token.last(kName)),
         std::bit_cast<float>(static_cast<uint32_t>(token.number(kScore, 0))),
         static_cast<Kind>(token.number(kKind, 1, static_cast<int>(Kind::Byte)))});
  }
  ProtoMessage trainer(model.last(kTrainer)), normalizer(model.last(kNormalizer));
  file.algorithm =
      static_cast<Algorithm>(trainer.number(kAlgorithm, 1, static_cast<int>(Algorithm::Character)));
  file.marksEnds = trainer.number(kSuffix, 0);
  file.fallsBackToBytes = trainer.number(kByteFallback, 0);
  file.characterMap = normalizer.last(kTable);
  file.addsSpace = normalizer.number(kPrefix, 1);
  file.collapsesSpaces = normalizer.number(kCollapse, 1);
  file.marksSpaces = normalizer.number(kEscape, 1);
}

/// Each token is text and comes once, one is for the unknown, and bytes have all or none.
bool isWhole(const SentencePieceFile &file) {
  using Token = SentencePieceFile::Token;
  using Kind = SentencePieceFile::Kind;
  std::unordered_set<std::string_view> names, bytes;
  for (const Token &token : file.tokens)
    if (token.name.empty() || validUtf8Prefix(token.name) < token.name.size() ||
        token.name.find('\0') != std::string::npos || !std::isfinite(token.score) ||
        !(token.kind == Kind::Byte ? bytes : names).insert(token.name).second)
      return false;
  for (int byte = 0; file.fallsBackToBytes && byte <= UINT8_MAX; ++byte)
    if (bytes.erase(formatted("<0x{:02X}>", byte)) == 0)
      return false;
  return bytes.empty() && std::ranges::count(file.tokens, Kind::Unknown, &Token::kind) == 1;
}

} // namespace

SentencePieceFile::SentencePieceFile(std::string_view bytes, const std::string &name) {
  try {
    readFields(ProtoMessage(bytes), *this);
  } catch (const std::out_of_range &) {
    tokens.clear();
  }
  if (!isWhole(*this))
    fail("{}: is not a SentencePiece model", name);
  unknown =
      static_cast<int32_t>(std::ranges::find(tokens, Kind::Unknown, &Token::kind) - tokens.begin());
}

} // namespace weft::runtime
