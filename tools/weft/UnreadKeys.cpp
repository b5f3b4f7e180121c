#include "tools/weft/UnreadKeys.h"

#include "runtime/support/Messages.h"
#include "tools/weft/Conventions.h"
#include "tools/weft/ForeignConfig.h"

namespace weft::tools {
namespace {

using runtime::Json;

Json jsonOf(const frontend::Setting &setting) {
  return std::visit([](const auto &value) { return Json(value); }, setting);
}

bool lists(const Json &list, const Json &value) { return std::ranges::count(list, value) > 0; }

/// The settings of a model, and the constants of its computation.
std::set<float> numbersOf(const frontend::Model &model) {
  std::set<float> numbers;
  for (const auto &[name, setting] : model.settings)
    if (Json value = jsonOf(setting); value.is_number())
      numbers.insert(value.get<float>());
  model.module.get().walk([&](mlir::Operation *op) {
    for (mlir::NamedAttribute attribute : op->getAttrs())
      if (auto real = mlir::dyn_cast<mlir::FloatAttr>(attribute.getValue()))
        numbers.insert(static_cast<float>(real.getValueAsDouble()));
  });
  return numbers;
}

class KeyChecker {
public:
  KeyChecker(const frontend::ForeignConfig &config, const frontend::Model &model)
      : config(config), asked(model.checkpoint->readKeys), words(model.checkpoint->words),
        numbers(numbersOf(model)) {
    for (const auto &[name, setting] : model.settings)
      if (const auto *text = std::get_if<std::string>(&setting))
        texts.insert(*text);
    // A block that exports a value says that the model computes it.
    for (const auto &[key, value] : model.checkpoint->exportedConfig)
      if (auto given = config.values.find(key);
          given != config.values.end() && given->second && jsonOf(*given->second) == jsonOf(value))
        read.insert(canonicalKey(key));
    for (const std::string &key : asked) {
      read.insert(canonicalKey(key));
      for (auto inner = config.values.lower_bound(key + ".");
           inner != config.values.end() && inner->first.starts_with(key + "."); ++inner)
        read.insert(canonicalKey(inner->first));
    }
  }

  void check(const std::string &key, const Json &value) const {
    std::string name = canonicalKey(key);
    if (read.contains(name))
      return;
    checkMoved(key);
    // A sub-config matters only to a block that reads from it.
    std::string scope = name.substr(0, name.find('.') + 1);
    if (auto next = read.lower_bound(scope);
        next == read.end() || !next->starts_with(scope) ||
        !matchesWhole(conventions("sub_configs"), name.substr(0, name.find('.'))))
      scope.clear();
    name.erase(0, scope.size());
    if (breaksSwitch(scope, name, value) || breaksNumber(name, value) ||
        breaksActivation(name, value))
      runtime::fail(
          "{0}: '{1}' is {2:.60}, which changes the result, and the checkpoint block does "
          "not read it; set a setting from config(\"{1}\"), or add 'ignore "
          "config(\"{1}\")' if the model already computes this",
          config.path, key, value.dump());
  }

private:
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

  bool breaksSwitch(const std::string &scope, const std::string &name, const Json &value) const {
    return std::ranges::any_of(conventions("switches"), [&](const Json &rule) {
      return matchesWhole(rule["keys"], name) && !lists(rule["neutral"], value) && concerns(rule) &&
             !(rule.contains("or_read") &&
               read.contains(scope + rule["or_read"].get<std::string>()));
    });
  }

  bool breaksNumber(const std::string &name, const Json &value) const {
    if (!value.is_number() || numbers.contains(value.get<float>()))
      return false;
    return std::ranges::any_of(conventions("numbers"), [&](const Json &rule) {
      return matchesWhole(rule["keys"], name) && value != rule.value("usual", Json()) &&
             !readsAnother(rule, name) && concerns(rule);
    });
  }

  /// A model that names several is taken to have the first in its layers, and the others in a head.
  bool breaksActivation(const std::string &name, const Json &value) const {
    const Json &rule = conventions("activations");
    if (!value.is_string() || !matchesWhole(rule["keys"], name) || texts.contains(value) ||
        readsAnother(rule, name))
      return false;
    auto isValue = [&](const Json &spellings) { return lists(spellings, value); };
    if (std::ranges::none_of(rule["functions"], isValue) && words.contains(value))
      return false;
    for (const Json &spellings : rule["functions"])
      if (namesAny(spellings))
        return !isValue(spellings);
    return false;
  }

  /// Whether the block has the same thing from another key, so that `name` is only left over.
  bool readsAnother(const Json &rule, const std::string &name) const {
    return name.find('.') == std::string::npos &&
           std::ranges::any_of(asked, [&](const std::string &key) {
             return config.values.contains(key) && matchesWhole(rule["keys"], key);
           });
  }

  bool concerns(const Json &rule) const {
    return !rule.contains("used_by") || namesAny(rule["used_by"]);
  }

  bool namesAny(const Json &names) const {
    return std::ranges::any_of(names, [&](const Json &name) { return words.contains(name); });
  }

  const frontend::ForeignConfig &config;
  const std::set<std::string> &asked, &words;
  std::set<std::string> read, texts;
  std::set<float> numbers;
};

} // namespace

void refuseUnreadKeys(const frontend::ForeignConfig &config, const frontend::Model &model) {
  KeyChecker checker(config, model);
  for (const auto &[key, value] : config.values)
    if (value)
      checker.check(key, jsonOf(*value));
}

} // namespace weft::tools
