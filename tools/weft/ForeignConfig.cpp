#include "tools/weft/ForeignConfig.h"

#include "runtime/support/Messages.h"
#include "tools/weft/Conventions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace weft::tools {
namespace {

using runtime::Json;

/// Gives each of two keys the value of the first that has one.
void equate(Json &first, const char *firstKey, Json &second, const char *secondKey) {
  for (const Json &value : {first.value(firstKey, Json()), second.value(secondKey, Json())})
    if (!value.is_null()) {
      first[firstKey] = second[secondKey] = value;
      return;
    }
}

/// transformers 5 gathers `rope_scaling` and two keys beside it in `rope_parameters`.
void equateRotaryKeys(Json &config) {
  Json rotary = Json::object();
  for (const char *key : {"rope_parameters", "rope_scaling"})
    if (Json given = config.value(key, Json()); given.is_object() && !given.empty())
      rotary = given;
  equate(rotary, "rope_type", rotary, "type");
  Json scaling = rotary;
  for (const char *key : {"rope_theta", "partial_rotary_factor"}) {
    equate(rotary, key, config, key);
    scaling.erase(key);
  }
  if (scaling.value("rope_type", Json("default")) != "default")
    config["rope_scaling"] = scaling;
  if (!rotary.empty())
    config["rope_parameters"] = rotary;
}

void addImpliedKeys(Json &config) {
  for (const auto &[key, value] : config.items())
    if (value.is_object() && matchesWhole(conventions("sub_configs"), key))
      if (key != "rope_parameters")
        addImpliedKeys(value);
  equateRotaryKeys(config);
  equate(config, "dtype", config, "torch_dtype");
  if (Json labels = config.value("id2label", Json()); labels.is_object())
    config["num_labels"] = labels.size();
  if (config.value("use_sliding_window", Json()) == false)
    config["sliding_window"] = nullptr;
}

/// A `section` of what `transformers.json` has for the config's `model_type`.
Json conventionsOfType(const Json &config, const char *section) {
  Json merged = Json::object(), type = config.value("model_type", Json());
  for (const Json &entry : conventions("model_types"))
    if (type.is_string() && entry.contains(section) && matchesWhole(entry["types"], type))
      merged.update(entry[section]);
  return merged;
}

void addKeysOfType(Json &config) {
  // An alias wins over the key that it stands for.
  Json aliases = conventionsOfType(config, "aliases"), defaults = defaultsFor(config);
  for (const auto &[alias, key] : aliases.items())
    if (Json value = config.value(alias, Json()); !value.is_null())
      config[key.get<std::string>()] = value;
  Json names = conventionsOfType(config, "names");
  for (const auto &[own, usual] : names.items())
    if (Json value = config.value(own, config.value(usual, Json())); !value.is_null())
      config[own] = config[usual.get<std::string>()] = value;
  for (const auto &[key, value] : defaults.items())
    config.emplace(key, value);
}

void addKeys(const Json &json, const std::string &prefix, frontend::ForeignConfig &config) {
  // No config is deeper, and each level holds the text of those below.
  constexpr int kMaxDepth = 8;
  for (const auto &[key, value] : json.items()) {
    std::optional<frontend::Setting> &setting = config.values[prefix + key];
    if (!value.is_null())
      setting = value.is_structured() ? value.dump() : runtime::parseConstant(value);
    if (value.is_structured() && std::ranges::count(prefix, '.') < kMaxDepth)
      addKeys(value, prefix + key + ".", config);
  }
}

} // namespace

frontend::ForeignConfig describeConfig(const runtime::Path &path, Json json) {
  // A key that is given in another of its places takes no default.
  addImpliedKeys(json);
  addKeysOfType(json);
  addImpliedKeys(json);
  frontend::ForeignConfig config{path, {}};
  addKeys(json, "", config);
  return config;
}

void useOwnNames(Json &config) {
  Json names = conventionsOfType(config, "names");
  for (const auto &[own, usual] : names.items())
    if (config.contains(usual)) {
      config[own] = config[usual.get<std::string>()];
      config.erase(usual.get<std::string>());
    }
}

Json defaultsFor(const Json &config) { return conventionsOfType(config, "defaults"); }

Json jsonOf(const frontend::Setting &setting) {
  return std::visit([](const auto &value) { return Json(value); }, setting);
}

Json valueOf(const frontend::ForeignConfig &config, const std::string &key) {
  auto found = config.values.find(key);
  return found != config.values.end() && found->second ? jsonOf(*found->second) : Json();
}

Json::json_pointer placeOf(const std::string &key) {
  Json::json_pointer place;
  for (llvm::StringRef part : llvm::split(key, '.'))
    place /= part.str();
  return place;
}

std::string canonicalKey(const std::string &key) {
  static const llvm::Regex renamed(R"(rope_(scaling|parameters)\.(.*\.)?(type|factor)$)"),
      moved(R"(rope_(scaling|parameters)\.)");
  return moved.sub("", renamed.sub(R"(\2rope_\3)", key));
}

Json nestKeys(const std::map<std::string, frontend::Setting> &keys) {
  Json config = Json::object(), values = runtime::toJson(keys);
  for (const auto &[key, value] : values.items()) {
    try {
      config[placeOf(key)] = value;
    } catch (const Json::exception &) {
      runtime::fail("the key '{}' cannot be exported, since a key above it has a plain value", key);
    }
  }
  return config;
}

} // namespace weft::tools
