#include "runtime/data/Columns.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace weft::runtime {
namespace {

using Headings = std::span<const std::string_view>;

// Earlier ones go first. All are spelled as `headingKey` gives them.
constexpr auto kPairHeadings =
    std::to_array<std::array<std::string_view, 2>>({{"sentence1", "sentence2"},
                                                    {"premise", "hypothesis"},
                                                    {"question1", "question2"},
                                                    {"text1", "text2"},
                                                    {"texta", "textb"},
                                                    {"sentencea", "sentenceb"},
                                                    {"text", "textpair"},
                                                    {"1string", "2string"},
                                                    {"context", "question"},
                                                    {"passage", "question"},
                                                    {"question", "sentence"}});
constexpr auto kTextHeadings =
    std::to_array<std::string_view>({"sentence", "text", "review", "content", "phrase", "tweet",
                                     "comment", "message", "document", "question"});
constexpr auto kLabelHeadings =
    std::to_array<std::string_view>({"label", "goldlabel", "labels", "class", "sentiment",
                                     "isduplicate", "quality", "category", "target"});
constexpr auto kRatingHeadings =
    std::to_array<std::string_view>({"score", "rating", "stars", "similarity", "relatednessscore"});
constexpr auto kIndexHeadings =
    std::to_array<std::string_view>({"", "id", "idx", "index", "unnamed0"});

bool isUsualHeading(std::string_view key) {
  auto has = [&](Headings usual) { return std::ranges::count(usual, key) > 0; };
  return has(kTextHeadings) || has(kLabelHeadings) || has(kRatingHeadings) ||
         std::ranges::any_of(kPairHeadings, has);
}

/// From 1, if the flag is a number.
std::optional<size_t> columnNumber(const std::string &flag) {
  size_t number = 0;
  auto [end, error] = std::from_chars(flag.data(), flag.data() + flag.size(), number);
  return error == std::errc() && end == flag.data() + flag.size() ? std::optional(number)
                                                                  : std::nullopt;
}

class ColumnFinder {
public:
  explicit ColumnFinder(const Cells &headings) {
    for (const std::string &heading : headings)
      keys.push_back(headingKey(heading));
  }

  Columns find(const ColumnRequest &request) {
    const ColumnFlags &flags = request.flags;
    found.text = flagged(flags.text);
    found.pair = flagged(flags.pair);
    found.label = flagged(flags.label);
    if (flags.text.empty())
      findTexts(flags.pair.empty());
    if (flags.label.empty())
      findLabel(request.prefersRating);
    if (flags.text.empty() && !found.text)
      takeLoneOther();
    found.areComplete =
        found.text && (found.pair || flags.pair.empty()) && (found.label || !request.needsLabel);
    return found;
  }

private:
  std::optional<size_t> position(std::string_view key) const {
    size_t column = std::ranges::find(keys, key) - keys.begin();
    bool isFree = found.text != column && found.pair != column && found.label != column;
    return !key.empty() && column < keys.size() && isFree ? std::optional(column) : std::nullopt;
  }

  std::optional<size_t> firstOf(Headings usual) {
    for (std::string_view key : usual)
      if (std::optional<size_t> column = position(key)) {
        ++found.recognised;
        return column;
      }
    return std::nullopt;
  }

  std::optional<size_t> flagged(const std::string &flag) {
    std::optional<size_t> number = columnNumber(flag);
    if (!number)
      return firstOf(std::array<std::string_view, 1>{headingKey(flag)});
    if (*number == 0 || *number > keys.size())
      return std::nullopt;
    found.recognised += isUsualHeading(keys[*number - 1]);
    return *number - 1;
  }

  void findTexts(bool findsPair) {
    for (Headings pair : kPairHeadings)
      if (!found.text && (!findsPair || (position(pair[0]) && position(pair[1])))) {
        found.text = firstOf(pair.first(1));
        found.pair = findsPair ? firstOf(pair.last(1)) : found.pair;
      }
    if (!found.text)
      found.text = firstOf(kTextHeadings);
  }

  void findLabel(bool prefersRating) {
    found.label = firstOf(prefersRating ? Headings(kRatingHeadings) : kLabelHeadings);
    if (!found.label)
      found.label = firstOf(prefersRating ? Headings(kLabelHeadings) : kRatingHeadings);
  }

  /// Beside `label` alone, any heading is that of the text, but one that numbers the rows.
  void takeLoneOther() {
    if (keys.size() == 2 && found.label && !found.pair && keys[*found.label] == "label" &&
        std::ranges::count(kIndexHeadings, keys[1 - *found.label]) == 0)
      found.text = 1 - *found.label;
  }

  std::vector<std::string> keys;
  Columns found;
};

} // namespace

std::string headingKey(std::string_view heading) {
  std::string key = lowerCase(withPlainSpaces(heading));
  std::erase_if(key, [](unsigned char byte) { return byte < 0x80 && std::isalnum(byte) == 0; });
  return key;
}

Columns findColumns(const Cells &headings, const ColumnRequest &request) {
  return ColumnFinder(headings).find(request);
}

void checkDistinct(const Cells &headings, const Columns &columns, const Place &place) {
  for (std::optional<size_t> used : {columns.text, columns.pair, columns.label})
    if (used && std::ranges::count(headings, headingKey(headings[*used]), headingKey) > 1)
      fail("{}: two columns have the heading '{:.40}'; rename one", place.text(),
           trimmed(headings[*used]));
}

void refuseColumns(const Cells &headings, const ColumnRequest &request, const Place &place) {
  constexpr size_t kMostShown = 20;
  std::vector<std::string> seen, missing;
  for (const std::string &heading :
       std::span(headings).first(std::min(headings.size(), kMostShown)))
    seen.push_back(formatted("{} '{:.30}'", seen.size() + 1, trimmed(heading)));
  Columns columns = findColumns(headings, request);
  if (!columns.text)
    missing.emplace_back("--text");
  if (!columns.pair && !request.flags.pair.empty())
    missing.emplace_back("--pair");
  if (!columns.label && request.needsLabel)
    missing.emplace_back("--label");
  fail("{}: the columns are {}{}; give the heading or the number of one as {}", place.text(),
       fmt::join(seen, ", "), headings.size() > kMostShown ? " and more" : "",
       missing.empty() ? "--text" : formatted("{}", fmt::join(missing, " and of one as ")));
}

const Json *findMember(const Json &object, std::initializer_list<std::string_view> keys) {
  for (std::string_view key : keys)
    for (const auto &[own, value] : object.items())
      if (!value.is_null() && headingKey(own) == key)
        return &value;
  return nullptr;
}

std::string usualTextColumn() {
  std::string column = "text";
  for (std::string_view heading : kTextHeadings)
    if (heading != "text")
      appendFormatted(column, "|{}", heading);
  for (auto [first, second] : kPairHeadings)
    appendFormatted(column, "|{} + {}", first, second);
  return column;
}

} // namespace weft::runtime
