#include "runtime/tokens/Component.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/Pattern.h"

namespace weft::runtime {

int32_t wholeNumberIn(const Json &value, const std::string &file) {
  if (!value.is_number_integer() || std::abs(value.get<double>()) > INT32_MAX)
    fail("{}: expected a whole number of 32 bits, found {:.60}", file, value.dump());
  return value.get<int32_t>();
}

const Json &Component::operator[](const char *key) const {
  static const Json absent;
  return json.contains(key) ? json[key] : absent;
}

std::vector<Component> Component::children(const char *key) const {
  std::vector<Component> list;
  for (const Json &element : (*this)[key])
    list.emplace_back(element, file, role);
  return list;
}

void Component::allowKeys(std::initializer_list<std::string_view> keys) const {
  for (const auto &[key, value] : json.items())
    if (key != "type" && std::ranges::count(keys, key) == 0)
      refuse(key);
}

void Component::expect(const char *key, const Json &value) const {
  if (!(*this)[key].is_null() && (*this)[key] != value)
    refuse(key);
}

void Component::refuse(const std::string &key) const {
  fail("{}: its {} has \"{}\": {:.60}, which Weft does not implement", file, role, key,
       (*this)[key.c_str()].dump());
}

void Component::refuseType() const { refuse("type"); }

std::string expressionIn(const Component &component) {
  Component pattern = component.child("pattern");
  std::string expression = pattern.get("Regex", literally(pattern.get<std::string>("String", "")));
  if (expression.empty())
    component.refuse("pattern");
  return expression;
}

std::string prependSchemeOf(const Component &component) {
  return component.get("add_prefix_space", true)
             ? component.get<std::string>("prepend_scheme", "always")
             : "never";
}

void refuseShape(const std::string &place, const Json::exception &error) {
  std::string_view cause = error.what();
  fail("{}: is not laid out as a tokenizer is: {:.120}", place, cause.substr(cause.find("] ") + 2));
}

} // namespace weft::runtime
