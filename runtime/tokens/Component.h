#pragma once

#include "runtime/support/Json.h"

namespace weft::runtime {

/// Refuses any other number than one of 32 bits, which a conversion would silently change.
int32_t wholeNumberIn(const Json &value, const std::string &file);

/// One object of a `tokenizer.json`, such as its normalizer. What it cannot be read as is refused
/// by name.
class Component {
public:
  Component(const Json &json, std::string file, std::string role)
      : json(json), file(std::move(file)), role(std::move(role)) {}

  const Json &object() const { return json; }
  const Json &operator[](const char *key) const;
  Component child(const char *key) const { return {(*this)[key], file, key}; }
  /// The objects in the list `key`, which have this one's role.
  std::vector<Component> children(const char *key) const;

  const std::string &fileName() const { return file; }
  bool isNull() const { return json.is_null(); }
  std::string type() const { return get<std::string>("type", ""); }
  /// `fallback` stands for a value that is absent or null.
  template <typename Value>
  Value get(const char *key, Value fallback) const {
    if ((*this)[key].is_null())
      return fallback;
    if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>)
      return wholeNumberIn((*this)[key], file);
    else
      return (*this)[key].get<Value>();
  }

  int32_t wholeNumber(const Json &value) const { return wholeNumberIn(value, file); }

  /// Refuses any key but these and "type".
  void allowKeys(std::initializer_list<std::string_view> keys) const;
  /// Refuses `key` unless it is absent, null or `value`.
  void expect(const char *key, const Json &value) const;
  [[noreturn]] void refuse(const std::string &key) const;
  [[noreturn]] void refuseType() const;

private:
  const Json &json;
  std::string file, role;
};

/// The regular expression for the `pattern` of a `Split` or a `Replace`.
std::string expressionIn(const Component &component);
/// Of a `Metaspace`: "always", "first" or "never".
std::string prependSchemeOf(const Component &component);

/// For a value of the wrong type, or a key that is missing.
[[noreturn]] void refuseShape(const std::string &place, const Json::exception &error);

} // namespace weft::runtime
