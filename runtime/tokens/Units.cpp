#include "runtime/tokens/Units.h"

#include "runtime/support/Json.h"
#include "runtime/tokens/Pattern.h"

#include <unordered_map>

namespace weft::runtime {
namespace {

constexpr const char *kUnknownUnit = "<unk>";

using UnitCounts = std::unordered_map<std::string, int64_t>;
/// A negated count and its unit, so that sorting puts the commonest first.
using RankedUnits = std::vector<std::pair<int64_t, std::string>>;

RankedUnits rankUnits(UnitCounts counts, int64_t size) {
  bool hasUnknown = counts.contains(kUnknownUnit) || std::ssize(counts) != size;
  int64_t unknown = counts[kUnknownUnit];
  counts.erase(kUnknownUnit);
  RankedUnits ranked;
  for (const auto &[unit, count] : counts)
    ranked.emplace_back(-count, unit);
  std::ranges::sort(ranked);
  if (!hasUnknown)
    return ranked;
  for (; std::ssize(ranked) >= size; ranked.pop_back())
    unknown -= ranked.back().first;
  ranked.emplace_back(-unknown, kUnknownUnit);
  std::ranges::sort(ranked);
  return ranked;
}

} // namespace

std::string_view takeChunk(std::string_view &text) {
  constexpr size_t kLeast = 1 << 14, kMost = 1 << 20;
  size_t end = std::min(kLeast, text.size());
  auto endsWord = [&] { return text[end] == ' ' && static_cast<uint8_t>(text[end - 1]) > ' '; };
  auto startsCharacter = [&] { return (text[end] & 0xc0) != 0x80; };
  while (end < text.size() && !(end < kMost ? endsWord() : startsCharacter()))
    ++end;
  std::string_view chunk = text.substr(0, end);
  text.remove_prefix(end);
  return chunk;
}

std::shared_ptr<const Tokenizer> learnUnits(std::string_view text, const std::string &name,
                                            Unit unit, int64_t size) {
  std::string expression = unit == Unit::Words ? R"(\n|[^\n \t]+)" : R"(\n|[^\n])";
  Pattern pattern(expression, name);
  UnitCounts counts;
  while (!text.empty())
    for (std::string_view found : pattern.findAll(takeChunk(text)))
      ++counts[std::string(found)];

  Json vocab;
  for (int32_t id = 0; const auto &[count, spelling] : rankUnits(std::move(counts), size))
    vocab[spelling] = id++;
  Json json = {{"version", "1.0"},
               {"added_tokens", Json::array()},
               {"pre_tokenizer",
                {{"type", "Split"},
                 {"pattern", {{"Regex", expression}}},
                 {"behavior", "Removed"},
                 {"invert", true}}},
               {"decoder", unit == Unit::Words ? Json() : Json{{"type", "Fuse"}}},
               {"model", {{"type", "WordLevel"}, {"unk_token", kUnknownUnit}, {"vocab", vocab}}}};
  return std::make_shared<Tokenizer>(Tokenizer::Files{{Tokenizer::kJsonFile, json.dump()}},
                                     "the tokenizer trained on " + name);
}

} // namespace weft::runtime
