#include "runtime/support/Json.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

constexpr int kMaxDepth = 256;

int64_t JsonNesting::feed(char character) {
  if (escaped)
    escaped = false;
  else if (character == '"')
    inString = !inString;
  else if (inString)
    escaped = character == '\\';
  else if (character == '{' || character == '[')
    ++depth;
  else if (character == '}' || character == ']')
    --depth;
  return depth;
}

Json parseJson(std::string_view text, std::string_view place) {
  JsonNesting nesting;
  for (char character : text)
    if (nesting.feed(character) > kMaxDepth)
      fail("{}: JSON is nested more than {} deep", place, kMaxDepth);
  try {
    return Json::parse(text);
  } catch (const Json::exception &error) {
    // Drop the library's own prefix, and its quotation of the input, which may be huge.
    std::string_view cause = error.what();
    size_t dash = cause.find(" - ");
    cause.remove_prefix(dash == std::string_view::npos ? cause.find("] ") + 2 : dash + 3);
    fail("{}: not valid JSON: {:.120}", place, cause.substr(0, cause.find("; last read")));
  }
}

Json readJsonObject(const Path &path) {
  Json json = parseJson(MappedFile(path).bytes(), path.string());
  if (!json.is_object())
    fail("{}: expected a JSON object, found {}", path.string(), json.type_name());
  return json;
}

Constant parseConstant(const Json &json) {
  if (json.is_boolean())
    return json.get<bool>();
  if (json.is_number_integer())
    return json.get<int64_t>();
  if (json.is_number())
    return json.get<double>();
  return json.get<std::string>();
}

std::map<std::string, Constant> parseConstants(const Json &json) {
  std::map<std::string, Constant> constants;
  for (const auto &[name, value] : json.items())
    constants[name] = parseConstant(value);
  return constants;
}

Json toJson(const std::map<std::string, Constant> &constants) {
  Json json = Json::object();
  for (const auto &[name, constant] : constants)
    json[name] = std::visit([](const auto &value) { return Json(value); }, constant);
  return json;
}

} // namespace weft::runtime
