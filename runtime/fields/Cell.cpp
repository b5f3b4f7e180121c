#include "runtime/fields/Cell.h"

#include "runtime/data/Placeholders.h"
#include "runtime/support/Messages.h"

#include <cmath>

namespace weft::runtime {

namespace {

/// Removes a text in either kind of quotes from the start of `rest`.
std::optional<std::string> takePythonText(std::string_view &rest) {
  std::string text;
  for (size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == rest.front()) {
      rest.remove_prefix(at + 1);
      return text;
    }
    bool escapes = rest[at] == '\\' && at + 1 < rest.size() &&
                   std::string_view("\\'\"").find(rest[at + 1]) != std::string_view::npos;
    text += rest[escapes ? ++at : at];
  }
  return std::nullopt;
}

/// pandas writes a list as `['a', 'b']`, and an array as `['a' 'b']` or `[1. 2.]`.
std::optional<Json> parseList(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']'))
    return std::nullopt;
  if (Json::accept(text))
    return parseJson(text, "a list in a cell");
  constexpr std::string_view kBetween = ", \t\r\n";
  Json list = Json::array();
  std::string_view rest = text.substr(1, text.size() - 2);
  while (rest.remove_prefix(std::min(rest.find_first_not_of(kBetween), rest.size())),
         !rest.empty()) {
    std::optional<std::string> item;
    if (rest.front() == '\'' || rest.front() == '"') {
      item = takePythonText(rest);
    } else if (std::string_view bare = rest.substr(0, rest.find_first_of(kBetween));
               numberIn(bare) || isMissingNumber(bare)) {
      item = bare;
      rest.remove_prefix(bare.size());
    }
    if (!item)
      return std::nullopt;
    list.push_back(std::move(*item));
  }
  return list;
}

} // namespace

std::string Cell::heading() const {
  if (item || binding->items.size() == 1)
    return (item ? *item : binding->items.front()).heading;
  return binding->items.empty() ? "" : binding->items.front().heading + ", ...";
}

bool Cell::isEmpty() const {
  return isAbsent() || content->is_null() || (content->is_string() && text().empty());
}

std::string Cell::text() const {
  if (content->is_structured())
    refuseAsNot("a text or a number");
  if (content->is_string())
    return trimmedCell(content->get_ref<const std::string &>());
  return isAbsent() || content->is_null() ? "" : content->dump();
}

std::string Cell::label() const {
  std::string label = labelIn(trimmedCell(withPlainSpaces(text())));
  return label == "True" || label == "TRUE" || label == "False" || label == "FALSE"
             ? lowerCase(label)
             : label;
}

std::optional<float> Cell::number() const {
  double number = NAN;
  if (content->is_number()) {
    number = *content;
  } else if (std::string spelled = label();
             spelled.empty() || spelled == "-" || isMissingNumber(spelled)) {
    return std::nullopt;
  } else if (spelled == "true" || spelled == "false") {
    number = spelled == "true";
  } else {
    if (shape().hasDecimalCommas)
      std::ranges::replace(spelled, ',', '.');
    if (spelled.find(',') != std::string::npos)
      refuse(formatted("'{:.40}' is not a number; a decimal comma is read only in a file with ';' "
                       "between its columns",
                       spelled));
    number = numberIn(spelled).value_or(NAN);
  }
  if (!std::isfinite(static_cast<float>(number)))
    refuseAsNot("a number that fits in 32 bits");
  return static_cast<float>(number);
}

int32_t Cell::position(int64_t size) const {
  std::string spelled = lowerCase(label());
  double position = isDigits(spelled) ? numberIn(spelled).value_or(-1) : -1;
  if (spelled == "true" || spelled == "false")
    position = spelled == "true";
  else if (spelled.size() == 1 && spelled[0] >= 'a' && spelled[0] <= 'z')
    position = spelled[0] - 'a';
  if (position < 0 || position >= static_cast<double>(size))
    refuseAsNot(formatted("a number from 0 to {}, or a letter from A", size - 1));
  return static_cast<int32_t>(position);
}

bool Cell::isList() const {
  return content->is_array() || (content->is_string() && parseList(text()));
}

std::vector<Cell> Cell::items(std::string_view separators) const {
  std::shared_ptr<const Json> owner = parsed;
  const Json *list = content;
  if (!list->is_array()) {
    std::string whole = text();
    std::optional<Json> spelled = parseList(whole);
    if (!spelled) {
      Cells parts = splitAtAny(withPlainSpaces(whole), separators);
      std::erase(parts, "");
      spelled = parts;
    }
    owner = std::make_shared<const Json>(std::move(*spelled));
    list = owner.get();
  }
  std::vector<Cell> cells;
  cells.reserve(list->size());
  for (const Json &value : *list) {
    cells.push_back(
        {*record, *binding, value, spansColumns() ? &binding->items[cells.size()] : item});
    cells.back().parsed = owner;
  }
  return cells;
}

void Cell::refuse(std::string_view fault) const {
  if (shape().areFiles)
    fail("{}: {}", place().text(), fault);
  fail("{}: column '{:.60}': {}", place().text(), heading(), fault);
}

void Cell::refuseAsNot(std::string_view expected) const {
  refuse(
      formatted("expected {}, found {:.40}", expected, isAbsent() ? "nothing" : content->dump()));
}

std::vector<std::string> wordsIn(const Cell &cell) {
  std::vector<std::string> words;
  for (const Cell &item : cell.items(kWhiteSpace))
    words.push_back(item.text());
  return words;
}

} // namespace weft::runtime
