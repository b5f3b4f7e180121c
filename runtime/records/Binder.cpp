#include "runtime/records/Binder.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <cstring>
#include <fmt/ranges.h>

namespace weft::runtime {

namespace {

bool hasPattern(std::string_view name) { return name.find('*') != std::string_view::npos; }

/// Those that pandas and spreadsheets add to number the rows.
bool numbersRows(std::string_view key) {
  return key.empty() || key == "id" || key == "index" || key == "unnamed0" || key == "indexlevel0";
}

/// Two texts with a space between them. A list takes the other side into each of its items.
Json joined(const Json &left, const Json &right) {
  if (left.is_array() != right.is_array()) {
    Json list = Json::array();
    for (const Json &item : left.is_array() ? left : right)
      list.push_back(left.is_array() ? joined(item, right) : joined(left, item));
    return list;
  }
  auto spell = [](const Json &value) {
    return value.is_string() ? trimmedCell(value.get_ref<const std::string &>())
                             : (value.is_null() || value.is_discarded() ? "" : value.dump());
  };
  return left.is_structured() || right.is_structured()
             ? Json::object({{"left", left}, {"right", right}})
             : Json(trimmedCell(spell(left) + " " + spell(right)));
}

} // namespace

std::optional<size_t> RecordRequest::find(Column::Role role) const {
  size_t position = std::ranges::find(columns, role, &Column::role) - columns.begin();
  return position < columns.size() ? std::optional(position) : std::nullopt;
}

bool RecordRequest::needsOnly(std::initializer_list<Column::Role> roles) const {
  return std::ranges::all_of(columns, [&](const Column &column) {
    return column.isOptional ||
           (std::ranges::count(roles, column.role) > 0 && &column == &columns[*find(column.role)]);
  });
}

Binder::Binder(const RecordRequest &request, const Cells &headings, bool hasOrder)
    : hasOrder(hasOrder), taken(headings.size()) {
  for (const std::string &heading : headings)
    keys.push_back(headingKey(names.emplace_back(trimmedCell(heading))));
  shape->bindings.resize(request.columns.size());
  for (bool patterns : {false, true})
    for (size_t index = 0; index < request.columns.size(); ++index) {
      const Column &column = request.columns[index];
      if (hasPattern(column.wanted()) != patterns)
        continue;
      usedHeading = false;
      std::optional<Binding> binding = bind(column.wanted());
      if (binding)
        shape->bindings[index] = std::move(*binding);
      else if (!column.isOptional)
        lacking.push_back(&column);
      namedColumns += binding && usedHeading && !column.isOptional;
    }
}

std::optional<Binding> Binder::bind(std::string_view wanted) {
  if (std::ranges::count(names, wanted) > 0 && !wanted.empty() && !isDigits(wanted))
    return Binding{{{std::string(wanted), {*find(wanted)}}}};
  for (const std::string &alternative : splitAtAny(wanted, "|")) {
    Binding binding{.isList = alternative.find_first_of(",*") != std::string::npos};
    if (std::ranges::all_of(splitAtAny(alternative, ","),
                            [&](const std::string &sum) { return addItems(sum, binding); }))
      return binding;
  }
  return std::nullopt;
}

/// One item, or one for each heading that a pattern in `sum` matches.
bool Binder::addItems(std::string_view sum, Binding &binding) {
  std::vector<Binding::Item> items(1);
  for (const std::string &name : splitAtAny(sum, "+")) {
    std::vector<size_t> found;
    if (hasPattern(name))
      found = match(name);
    else if (std::optional<size_t> one = find(name))
      found = {*one};
    std::vector<Binding::Item> longer;
    for (const Binding::Item &item : items)
      for (size_t position : found) {
        Binding::Item &next = longer.emplace_back(item);
        next.parts.push_back(position);
        next.heading +=
            (item.parts.empty() ? "" : " + ") + (isDigits(name) ? name : names[position]);
      }
    items = std::move(longer);
  }
  binding.items.insert(binding.items.end(), items.begin(), items.end());
  return !items.empty();
}

std::optional<size_t> Binder::find(std::string_view name) {
  if (hasOrder && isDigits(name)) {
    double number = numberIn(name).value_or(0);
    if (number < 1 || number > static_cast<double>(names.size()))
      return std::nullopt;
    taken[static_cast<size_t>(number) - 1] = true;
    return static_cast<size_t>(number) - 1;
  }
  bool isExact = std::ranges::count(names, name) > 0;
  const Cells &among = isExact ? names : keys;
  std::string sought = isExact ? std::string(name) : headingKey(name);
  size_t position = std::ranges::find(among, sought) - among.begin();
  if (sought.empty() || position == among.size())
    return std::nullopt;
  if (std::ranges::count(among, sought) > 1)
    repeated = names[position];
  usedHeading = taken[position] = true;
  return position;
}

/// In the order of their headings, with numbers by value, so the file's own order does not matter.
std::vector<size_t> Binder::match(std::string_view pattern) const {
  size_t star = pattern.find('*');
  std::string start = headingKey(pattern.substr(0, star)), end = headingKey(pattern.substr(star));
  std::vector<size_t> found;
  for (size_t position = 0; position < keys.size(); ++position)
    if (const std::string &key = keys[position]; !taken[position] && !numbersRows(key) &&
                                                 key.size() > start.size() + end.size() &&
                                                 key.starts_with(start) && key.ends_with(end))
      found.push_back(position);
  std::ranges::sort(found, [&](size_t a, size_t b) {
    int order = strverscmp(keys[a].c_str(), keys[b].c_str());
    return order == 0 ? names[a] < names[b] : order < 0;
  });
  return found;
}

void Binder::expectComplete(const Place &place) const {
  constexpr size_t kMostShown = 20;
  if (isComplete() && !repeated.empty())
    fail("{}: two columns have the heading '{:.40}'; rename one", place.text(), repeated);
  if (isComplete())
    return;
  std::vector<std::string> seen;
  for (const std::string &name : std::span(names).first(std::min(names.size(), kMostShown)))
    seen.push_back(
        formatted("{}'{:.30}'", hasOrder ? formatted("{} ", seen.size() + 1) : "", name));
  const Column &column = *lacking.front();
  fail("{}: has no column '{}'; the columns are {}{}; give {} in its place, as --column "
       "'{}=HEADING'",
       place.text(), column.wanted(), fmt::join(seen, ", "),
       names.size() > kMostShown ? " and more" : "",
       hasOrder ? "the heading or the number of one" : "one", column.name);
}

Record Binder::read(Place place, const std::function<Json(size_t)> &cellAt) const {
  auto valueOf = [&](const Binding::Item &item) {
    Json value = cellAt(item.parts.front());
    for (size_t part : std::span(item.parts).subspan(1))
      value = joined(value, cellAt(part));
    return value;
  };
  Record record{std::move(place), shape, {}};
  for (const Binding &binding : shape->bindings) {
    if (!binding.isList) {
      record.values.push_back(binding.items.empty() ? Json(Json::value_t::discarded)
                                                    : valueOf(binding.items.front()));
      continue;
    }
    Json &list = record.values.emplace_back(Json::value_t::array);
    for (const Binding::Item &item : binding.items) {
      Json value = valueOf(item);
      list.push_back(value.is_discarded() ? Json() : std::move(value));
    }
  }
  return record;
}

RoleBinder::RoleBinder(const RecordRequest &request,
                       std::initializer_list<std::pair<Column::Role, const char *>> headings) {
  shape->bindings.resize(request.columns.size());
  for (size_t position = 0; const auto &[role, heading] : headings) {
    if (std::optional<size_t> column = request.find(role))
      shape->bindings[*column].items = {{heading, {position}}};
    ++position;
  }
}

Record RoleBinder::read(Place place, std::span<const Json> cells) const {
  Record record{std::move(place), shape, {}};
  for (const Binding &binding : shape->bindings)
    record.values.push_back(binding.items.empty() ? Json(Json::value_t::discarded)
                                                  : cells[binding.items[0].parts[0]]);
  return record;
}

} // namespace weft::runtime
