#include "tools/weft/UnreadKeys.h"

#include "runtime/support/Messages.h"
#include "tools/weft/Conventions.h"
#include "tools/weft/ForeignConfig.h"
#include "tools/weft/ModelNumbers.h"

#include <cmath>

namespace weft::tools {
namespace {

using runtime::Json;

bool lists(const Json &list, const Json &value) { return std::ranges::count(list, value) > 0; }

bool hasAny(const std::set<std::string> &names, const Json &list) {
  return std::ranges::any_of(list, [&](const Json &name) { return names.contains(name); });
}

/// The model's constants have single precision.
bool isClose(double first, double second) {
  return std::abs(first - second) <= 1e-5 * std::abs(second);
}

/// The shortest number that is the same in single precision.
Json asWritten(double number) {
  return Json::parse(runtime::formatted("{}", static_cast<float>(number)));
}

bool isDecisive(const std::string &name, const Json &value) {
  auto matches = [&](const Json &rule) { return matchesWhole(rule["keys"], name); };
  return std::ranges::any_of(conventions("switches"), matches) ||
         (!value.is_null() && (std::ranges::any_of(conventions("numbers"), matches) ||
                               matches(conventions("activations"))));
}

bool readsWithin(const frontend::CheckpointTensors &layout, const std::string &key) {
  return std::ranges::any_of(layout.readKeys,
                             [&](const std::string &read) { return read.starts_with(key + "."); });
}

class KeyChecker {
public:
  KeyChecker(const frontend::ForeignConfig &config, const frontend::Model &model)
      : config(config), asked(model.checkpoint->readKeys), words(model.checkpoint->words),
        numbers(numbersByUse(*model.module)) {
    for (const auto &[name, setting] : model.settings)
      if (const auto *text = std::get_if<std::string>(&setting))
        texts.insert(*text);
    // A setting that chooses an activation overrides the one that its declaration names.
    for (const std::set<std::string> *names : {&std::as_const(texts), &words})
      if (activations.empty())
        for (const Json &spellings : conventions("activations")["functions"])
          if (hasAny(*names, spellings))
            activations.push_back(spellings);
    // A block that exports a value says that the model computes it.
    for (const auto &[key, value] : model.checkpoint->exportedConfig)
      if (valueOf(config, key) == jsonOf(value))
        read.insert(canonicalKey(key));
    for (const std::string &key : asked) {
      read.insert(canonicalKey(key));
      for (auto inner = config.values.lower_bound(key + ".");
           inner != config.values.end() && inner->first.starts_with(key + "."); ++inner)
        read.insert(canonicalKey(inner->first));
    }
  }

  /// The keys that the model does not honour. Each has the value that it would, if that is plain.
  std::map<std::string, std::optional<Json>> findBroken() const {
    std::map<std::string, std::optional<Json>> broken;
    for (const auto &[key, value] : config.values)
      if (std::optional<Values> own = value ? check(key, jsonOf(*value)) : std::nullopt)
        broken[key] = own->size() == 1 ? std::make_optional<Json>(own->front()) : std::nullopt;
    return broken;
  }

private:
  using Values = std::vector<Json>;

  /// Nothing if the model honours the key, or else the values that it has for it.
  std::optional<Values> check(const std::string &key, const Json &value) const {
    std::string name = canonicalKey(key);
    if (read.contains(name))
      return std::nullopt;
    checkMoved(key);
    // A sub-config matters only to a block that reads from it.
    std::string scope = name.substr(0, name.find('.') + 1);
    if (auto next = read.lower_bound(scope);
        next == read.end() || !next->starts_with(scope) ||
        !matchesWhole(conventions("sub_configs"), name.substr(0, name.find('.'))))
      scope.clear();
    name.erase(0, scope.size());
    if (std::optional<Values> own = checkSwitch(scope, name, value))
      return own;
    return value.is_number() ? checkNumber(name, value) : checkActivation(name, value);
  }

  /// The block must not take its default for a key that is there, but in a sub-config.
  void checkMoved(const std::string &key) const {
    for (const std::string &wanted : asked) {
      auto isFound = [&](const std::string &other) {
        return config.values.contains(other) && (other == wanted || other.ends_with("." + wanted));
      };
      if (key.ends_with("." + wanted) && std::ranges::none_of(asked, isFound) &&
          matchesWhole(conventions("sub_configs"), key.substr(0, key.find('.'))))
        runtime::fail("{0}: has no '{1}', which the checkpoint block reads, but has '{2}'; read "
                      "that key, or add 'ignore config(\"{2}\")'",
                      config.path, wanted, key);
    }
  }

  std::optional<Values> checkSwitch(const std::string &scope, const std::string &name,
                                    const Json &value) const {
    for (const Json &rule : conventions("switches"))
      if (matchesWhole(rule["keys"], name) && !lists(rule["neutral"], value) && concerns(rule) &&
          !(rule.contains("or_read") && read.contains(scope + rule["or_read"].get<std::string>())))
        return rule["neutral"].empty() && rule.value("null_is_off", true)
                   ? Values(1)
                   : rule["neutral"].get<Values>();
    return std::nullopt;
  }

  std::optional<Values> checkNumber(const std::string &name, const Json &value) const {
    for (const Json &rule : conventions("numbers")) {
      if (!matchesWhole(rule["keys"], name) || readsAnother(rule, name))
        continue;
      auto used = numbers.find(rule["use"].get<std::string>());
      if (used == numbers.end()) {
        if (concerns(rule) && value != rule.value("usual", Json()))
          return Values();
        continue;
      }
      Values own;
      for (double number : used->second) {
        if (isClose(number, value.get<double>()))
          return std::nullopt;
        if (std::isfinite(static_cast<float>(number)))
          own.push_back(asWritten(number));
      }
      return own;
    }
    return std::nullopt;
  }

  /// A model that names several is taken to have the first in its layers, and the others in a head.
  std::optional<Values> checkActivation(const std::string &name, const Json &value) const {
    const Json &rule = conventions("activations");
    if (!value.is_string() || !matchesWhole(rule["keys"], name) || texts.contains(value) ||
        readsAnother(rule, name) || activations.empty() || lists(activations.front(), value))
      return std::nullopt;
    auto isValue = [&](const Json &spellings) { return lists(spellings, value); };
    if (std::ranges::none_of(rule["functions"], isValue) && words.contains(value))
      return std::nullopt;
    Values own;
    for (const Json &spellings : activations)
      own.push_back(spellings.front());
    return own;
  }

  /// Whether the block has the same thing from another key, so that `name` is only left over.
  bool readsAnother(const Json &rule, const std::string &name) const {
    return name.find('.') == std::string::npos &&
           std::ranges::any_of(asked, [&](const std::string &key) {
             return config.values.contains(key) && matchesWhole(rule["keys"], key);
           });
  }

  bool concerns(const Json &rule) const {
    return !rule.contains("used_by") || hasAny(words, rule["used_by"]);
  }

  const frontend::ForeignConfig &config;
  const std::set<std::string> &asked, &words;
  std::set<std::string> read, texts;
  std::map<std::string, std::set<double>> numbers;
  /// The spellings of each that the model names.
  Values activations;
};

} // namespace

void refuseUnreadKeys(const runtime::Path &path, const Json &config, const frontend::Model &model) {
  frontend::ForeignConfig described = describeConfig(path, config);
  auto broken = KeyChecker(described, model).findBroken();
  if (broken.empty())
    return;
  const std::string &key = broken.begin()->first;
  Json value = valueOf(described, key);
  bool isDefault = !config.contains(key) && defaultsFor(config).value(key, Json()) == value;
  runtime::fail("{0}: '{1}' is {2:.60}{3}, which changes the result, and the checkpoint block does "
                "not read it; set a setting from config(\"{1}\"), or add 'ignore "
                "config(\"{1}\")' if the model already computes this",
                described.path, key, value.dump(), isDefault ? " by default" : "");
}

void settleUnreadKeys(const runtime::Path &path, Json &config, const frontend::Model &model) {
  frontend::ForeignConfig described = describeConfig(path, config);
  for (const auto &[key, own] : KeyChecker(described, model).findBroken())
    if (own && (key.find('.') == std::string::npos || config.contains(placeOf(key))))
      config[placeOf(key)] = *own;
  described = describeConfig(path, config);
  if (auto broken = KeyChecker(described, model).findBroken(); !broken.empty())
    runtime::fail("{0}: transformers would take '{1}' to be {2:.60}, which the model is not seen "
                  "to compute; give that key its value with 'export' in the checkpoint block",
                  model.files.front(), broken.begin()->first,
                  valueOf(described, broken.begin()->first).dump());
}

Json decisiveEntries(const Json &config, const frontend::CheckpointTensors &layout) {
  const Json &rule = conventions("export");
  Json entries = Json::object();
  for (const auto &[key, value] : config.items()) {
    if (matchesWhole(rule["drops"], key))
      continue;
    if (isDecisive(key, value) || (!value.is_null() && matchesWhole(rule["keeps"], key)))
      entries[key] = value;
    else if (value.is_object() && readsWithin(layout, key))
      if (Json inner = decisiveEntries(value, {}); !inner.empty())
        entries[key] = inner;
  }
  return entries;
}

Json unreadEntries(const Json &entries, const frontend::CheckpointTensors &layout) {
  Json unread = Json::object();
  for (const auto &[key, value] : entries.items()) {
    frontend::ForeignConfig alone = describeConfig({}, {{key, value}});
    auto isWithin = [&](const std::string &read) { return alone.values.contains(read); };
    if (std::ranges::none_of(layout.readKeys, isWithin))
      unread[key] = value;
  }
  return unread;
}

} // namespace weft::tools
