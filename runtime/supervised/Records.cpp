#include "runtime/supervised/Records.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

const Json &requireMember(const Json &object, std::initializer_list<std::string_view> keys,
                          const Place &place) {
  if (const Json *value = findMember(object, keys))
    return *value;
  fail("{}: expected the key '{}' in {:.60}", place.text(), fmt::join(keys, "' or '"),
       object.dump());
}

std::string textOf(const Json &value, std::string_view key, const Place &place) {
  if (!value.is_string() && !value.is_number())
    fail("{}: expected a text in '{}', found {:.40}", place.text(), key, value.dump());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Json idOf(const Json &object) {
  const Json *id = findMember(object, {"id", "exampleid", "qid"});
  return id && id->is_primitive() ? *id : Json();
}

} // namespace weft::runtime
