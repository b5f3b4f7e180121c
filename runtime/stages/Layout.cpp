#include "runtime/stages/Layout.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <charconv>

namespace weft::runtime {

Layout::Layout(const Manifest &manifest, const Stage &stage, const Tokenizer &tokenizer)
    : stageName(stage.name), spelling(textArgument(stage, "layout")),
      most(countArgument(stage, "length", 1)) {
  for (const std::string &word : splitAtSpaces(spelling))
    forPair.push_back(parseItem(word, tokenizer));
  if (forPair.empty())
    takeTemplate(tokenizer);
  checkItems();
  checkSizes(manifest, stage, tokenizer);
  forOne = withoutB();
}

Layout::Item Layout::parseItem(const std::string &word, const Tokenizer &tokenizer) const {
  size_t colon = std::min(word.find(':'), word.size() - 1);
  const char *end = word.data() + word.size();
  int32_t segment = 0;
  auto [stop, error] = std::from_chars(word.data() + colon + 1, end, segment);
  std::string name =
      error == std::errc() && stop == end && segment >= 0 ? word.substr(0, colon) : "";
  if (name == "A" || name == "B")
    return {name == "A" ? Item::Kind::A : Item::Kind::B, 0, segment};
  if (name == "cls")
    return {Item::Kind::Pooled, tokenizer.require(Marker::Classification), segment};
  if (name != "sep" && name != "eod")
    fail("stage '{}': its layout has '{}'; expected A, B, cls, sep or eod, a colon and a segment",
         stageName, word);
  return {Item::Kind::Marker,
          tokenizer.require(name == "sep" ? Marker::Separator : Marker::EndOfText), segment};
}

void Layout::takeTemplate(const Tokenizer &tokenizer) {
  const auto &[before, after, segment] = tokenizer.textTemplate();
  auto add = [&](const TextTemplate::Token &token) {
    bool isPooled = token.id == tokenizer.find(Marker::Classification) &&
                    std::ranges::count(forPair, Item::Kind::Pooled, &Item::kind) == 0;
    forPair.push_back(
        {isPooled ? Item::Kind::Pooled : Item::Kind::Marker, token.id, token.segment});
  };
  std::ranges::for_each(before, add);
  forPair.push_back({Item::Kind::A, 0, segment});
  std::ranges::for_each(after, add);
}

void Layout::checkItems() const {
  auto count = [&](Item::Kind kind) { return std::ranges::count(forPair, kind, &Item::kind); };
  if (count(Item::Kind::A) != 1 || count(Item::Kind::B) > 1 || count(Item::Kind::Pooled) > 1)
    fail(R"(stage '{}': its layout "{}" must have A once, and B and cls at most once)", stageName,
         spelling);
  if (most < std::ssize(forPair))
    fail(R"(stage '{}': the layout "{}" needs a 'length' of at least {})", stageName, spelling,
         forPair.size());
}

void Layout::checkSizes(const Manifest &manifest, const Stage &stage,
                        const Tokenizer &tokenizer) const {
  const Dim &seq = manifest.dims[dimArgument(stage, "seq")];
  if (seq.limit && most > *seq.limit)
    fail("stage '{}': 'length' is {}, and this model's limit for '{}' is {}", stageName, most,
         seq.name, *seq.limit);
  checkVocabulary(manifest, stage, tokenizer);
}

/// Where B shares A's segment, only the special token after it is its own.
std::vector<Layout::Item> Layout::withoutB() const {
  auto a = std::ranges::find(forPair, Item::Kind::A, &Item::kind),
       b = std::ranges::find(forPair, Item::Kind::B, &Item::kind);
  if (b == forPair.end())
    return forPair;
  std::vector<Item> items;
  for (auto item = forPair.begin(); item != forPair.end(); ++item) {
    bool goesWithB = a->segment == b->segment ? item == b + 1 : item->segment == b->segment;
    if (item != b && !(item->kind == Item::Kind::Marker && goesWithB))
      items.push_back(*item);
  }
  return items;
}

size_t Layout::room(bool isPair) const {
  if (isPair && !hasB())
    fail(R"(stage '{}': the data has two texts, and the layout "{}" has no B)", stageName,
         spelling);
  return isPair ? most + 2 - forPair.size() : most + 1 - forOne.size();
}

size_t Layout::roomForB(size_t wanted, size_t sizeOfA) const {
  size_t space = room(/*isPair=*/true);
  return std::min(wanted, space - std::min(sizeOfA, (space + 1) / 2));
}

Sequence Layout::arrange(std::span<const int32_t> a, const std::optional<Ids> &b) const {
  Sequence sequence;
  std::optional<int32_t> pooled;
  for (const Item &item : b ? forPair : forOne) {
    auto position = static_cast<int32_t>(sequence.tokens.size());
    std::span<const int32_t> pieces(&item.token, 1);
    if (item.kind == Item::Kind::A) {
      sequence.firstOfA = position;
      pieces = a;
    } else if (item.kind == Item::Kind::B) {
      pieces = b.value();
    } else if (item.kind == Item::Kind::Pooled) {
      pooled = position;
    }
    sequence.tokens.insert(sequence.tokens.end(), pieces.begin(), pieces.end());
    sequence.segments.resize(sequence.tokens.size(), item.segment);
  }
  sequence.pooled = pooled.value_or(static_cast<int32_t>(sequence.tokens.size()) - 1);
  return sequence;
}

const Tokenizer &requireTokenizer(const Stage &stage, const DataOptions &options) {
  if (!options.tokenizer)
    fail("stage '{}' needs a tokenizer; give --weights that have one, or --tokenizer", stage.name);
  return *options.tokenizer;
}

} // namespace weft::runtime
