#include "runtime/support/Json.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

constexpr int kMaxDepth = 256;

Json parseJson(std::string_view text, std::string_view place) {
  auto limitDepth = [&](int depth, Json::parse_event_t, Json &) {
    if (depth > kMaxDepth)
      fail("{}: JSON is nested more than {} deep", place, kMaxDepth);
    return true;
  };
  try {
    return Json::parse(text, limitDepth);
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

} // namespace weft::runtime
