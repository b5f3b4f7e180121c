#include "runtime/serve/Schema.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"

#include <cmath>
#include <fmt/ranges.h>

namespace weft::runtime::schema {

Json ofType(const char *type) { return {{"type", type}}; }

Json with(Json form, const char *keyword, Json value) {
  form[keyword] = std::move(value);
  return form;
}

Json described(Json form, const std::string &description) {
  return with(std::move(form), "description", description);
}

Json text(size_t least) {
  return least == 0 ? ofType("string") : with(ofType("string"), "minLength", least);
}

Json integer(int64_t least, int64_t most) {
  return with(with(ofType("integer"), "minimum", least), "maximum", most);
}

Json number(double least, double most) {
  return with(with(ofType("number"), "minimum", least), "maximum", most);
}

Json oneOf(std::vector<Json> values) {
  Json form = ofType(values.front().type_name());
  return with(std::move(form), "enum", std::move(values));
}

Json listOf(Json items, size_t least) {
  Json form = with(ofType("array"), "items", std::move(items));
  return least == 0 ? form : with(std::move(form), "minItems", least);
}

Json object(const std::map<std::string, Json> &members, const std::vector<std::string> &required,
            bool isOpen) {
  Json form = with(ofType("object"), "properties", members);
  if (!required.empty())
    form["required"] = required;
  return with(std::move(form), "additionalProperties", isOpen);
}

Json record(const std::map<std::string, Json> &members) {
  auto keys = std::views::keys(members);
  std::vector<std::string> required(keys.begin(), keys.end());
  return object(members, required);
}

Json anyOf(std::vector<Json> forms) {
  return forms.size() == 1 ? forms.front() : with(Json::object(), "anyOf", std::move(forms));
}

Json orNull(Json form) {
  if (!form.contains("anyOf"))
    return anyOf({std::move(form), ofType("null")});
  form["anyOf"].push_back(ofType("null"));
  return form;
}

namespace {

/// What is wrong, and where within the value that was checked.
struct Fault {
  std::string message, path = {};
  bool isOfType = false;
  /// How far the value fits: its depth, the items before it, and whether it has the right type.
  std::tuple<int, size_t, bool> progress = {0, 0, !isOfType};

  std::string said() const {
    return !isOfType           ? message
           : message == "null" ? "is not implemented, and must be null"
                               : "expected " + message;
  }
  Fault within(const std::string &step, size_t index = 0) const {
    return {said(), step + path, false, {get<0>(progress) + 1, index, get<2>(progress)}};
  }
};

const Json *keywordOf(const Json &form, const char *name) {
  auto found = form.find(name);
  return found == form.end() ? nullptr : &*found;
}

/// Holds any of JSON's numbers.
long double exactly(const Json &value) {
  if (value.is_number_unsigned())
    return value.get<uint64_t>();
  return value.is_number_integer() ? static_cast<long double>(value.get<int64_t>())
                                   : value.get<double>();
}

bool hasType(const Json &value, const std::string &type) {
  return type == "integer" ? value.is_number() && std::floor(exactly(value)) == exactly(value)
                           : type == value.type_name();
}

std::optional<Fault> faultOf(const Json &value, const Json &form);

std::optional<Fault> faultOfBounds(long double value, const Json &form, const char *least,
                                   const char *most, const char *unit) {
  if (const Json *bound = keywordOf(form, least); bound && value < exactly(*bound))
    return Fault{formatted("expected at least {}{}", bound->dump(), unit)};
  if (const Json *bound = keywordOf(form, most); bound && value > exactly(*bound))
    return Fault{formatted("expected at most {}{}", bound->dump(), unit)};
  return std::nullopt;
}

std::optional<Fault> faultOfList(const Json &list, const Json &form) {
  if (auto fault = faultOfBounds(list.size(), form, "minItems", "maxItems", " items"))
    return fault;
  const Json *items = keywordOf(form, "items");
  for (size_t index = 0; items && index < list.size(); ++index)
    if (auto fault = faultOf(list[index], *items))
      return fault->within(formatted("[{}]", index), index);
  return std::nullopt;
}

std::optional<Fault> faultOfObject(const Json &value, const Json &form) {
  const Json *members = keywordOf(form, "properties"),
             *others = keywordOf(form, "additionalProperties");
  for (const auto &[key, member] : value.items()) {
    std::optional<Fault> fault;
    if (members && members->contains(key))
      fault = faultOf(member, members->at(key));
    else if (others && *others == false)
      fault = {"is unknown, or not implemented"};
    if (fault)
      return fault->within(formatted(".{:.60}", printable(key)));
  }
  if (const Json *required = keywordOf(form, "required"))
    for (const Json &key : *required)
      if (!value.contains(key))
        return Fault{"is missing", "." + key.get<std::string>()};
  return std::nullopt;
}

/// That of the form which the value comes closest to.
std::optional<Fault> faultOfAll(const Json &value, const Json &forms) {
  std::optional<Fault> closest;
  std::vector<std::string> types;
  for (const Json &form : forms) {
    std::optional<Fault> fault = faultOf(value, form);
    if (!fault)
      return std::nullopt;
    if (fault->isOfType && std::ranges::count(types, fault->message) == 0)
      types.push_back(fault->message);
    if (!fault->isOfType && (!closest || fault->progress > closest->progress))
      closest = fault;
  }
  return closest.value_or(Fault{formatted("{}", fmt::join(types, " or ")), "", /*isOfType=*/true});
}

/// A fault of the type has only the expected one as its message.
std::optional<Fault> faultOf(const Json &value, const Json &form) {
  if (const Json *type = keywordOf(form, "type");
      type && !hasType(value, type->get_ref<const std::string &>()))
    return Fault{*type, "", /*isOfType=*/true};
  if (const Json *values = keywordOf(form, "enum");
      values && std::ranges::count(*values, value) == 0)
    return Fault{"this is implemented only for " + values->dump()};
  if (const Json *forms = keywordOf(form, "anyOf"))
    if (auto fault = faultOfAll(value, *forms))
      return fault;
  if (const Json *forms = keywordOf(form, "allOf"))
    for (const Json &each : *forms)
      if (auto fault = faultOf(value, each))
        return fault;
  if (value.is_number())
    return faultOfBounds(exactly(value), form, "minimum", "maximum", "");
  if (value.is_string())
    return faultOfBounds(countCharacters(value.get_ref<const std::string &>()), form, "minLength",
                         "maxLength", " characters");
  return value.is_array()    ? faultOfList(value, form)
         : value.is_object() ? faultOfObject(value, form)
                             : std::nullopt;
}

} // namespace

void check(const Json &value, const Json &form, const std::string &path) {
  std::optional<Fault> fault = faultOf(value, form);
  if (!fault)
    return;
  std::string parameter = (path + fault->path).substr(path.empty() && fault->path.starts_with('.'));
  throw HttpError(Status::BadRequest,
                  formatted("{}: {}", parameter.empty() ? "the body" : parameter, fault->said()),
                  parameter);
}

Json readQuery(const HttpRequest &request, const Json &form) {
  Json query = Json::object();
  for (const auto &[name, given] : request.query) {
    std::string spelled = given.value_or("true");
    const Json &members = form.at("properties");
    std::string type = members.contains(name) ? members[name].value("type", "") : "";
    if (validUtf8Prefix(spelled) < spelled.size() || (query.contains(name) && type != "array") ||
        (!given && !type.empty() && type != "boolean"))
      throw HttpError(Status::BadRequest, printable(name) + ": expected one value, in UTF-8",
                      printable(name));
    if (type == "array")
      query[name].push_back(spelled);
    else if (type == "string" || spelled.find_first_of("[{\" \t\r\n") != std::string::npos ||
             !Json::accept(spelled))
      query[name] = spelled;
    else
      query[name] = Json::parse(spelled);
  }
  try {
    check(query, form);
  } catch (const HttpError &error) {
    throw HttpError(error.status, formatted("in the query, {}", error.what()), error.parameter);
  }
  return query;
}

} // namespace weft::runtime::schema
