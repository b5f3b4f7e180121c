#include "frontend/check/Settings.h"

#include "frontend/SourceOptions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <cmath>
#include <filesystem>

namespace weft::frontend {

static constexpr int64_t kNewestConfigVersion = 3;

Value toValue(const Setting &setting) {
  return std::visit([](const auto &value) { return Value(value); }, setting);
}

std::optional<Setting> toSetting(const Value &value) {
  return std::visit(
      []<typename T>(const T &held) -> std::optional<Setting> {
        if constexpr (llvm::is_one_of<T, bool, int64_t, double, std::string>::value)
          return held;
        else
          return std::nullopt;
      },
      value);
}

mlir::Attribute toAttribute(mlir::Builder builder, const Setting &setting) {
  if (const auto *truth = std::get_if<bool>(&setting))
    return builder.getBoolAttr(*truth);
  if (const auto *integer = std::get_if<int64_t>(&setting))
    return builder.getI64IntegerAttr(*integer);
  if (const auto *real = std::get_if<double>(&setting))
    return builder.getF64FloatAttr(*real);
  return builder.getStringAttr(std::get<std::string>(setting));
}

std::optional<Setting> convertLike(const Setting &value, const Setting &model) {
  if (std::holds_alternative<int64_t>(value) && std::holds_alternative<double>(model))
    return static_cast<double>(std::get<int64_t>(value));
  return value.index() == model.index() ? std::optional(value) : std::nullopt;
}

llvm::StringRef describeType(const Setting &setting) {
  static constexpr llvm::StringLiteral kTypes[] = {"true or false", "an integer", "a number",
                                                   "a string"};
  return kTypes[setting.index()];
}

/// What `-D` means by `text` for a setting like `model`.
static Setting parseLike(llvm::StringRef text, const Setting &model) {
  if (std::holds_alternative<std::string>(model))
    return (text.size() > 1 && text.front() == '"' && text.back() == '"'
                ? text.drop_front().drop_back()
                : text)
        .str();
  if (text == "true" || text == "false")
    return text == "true";
  if (int64_t integer = 0; llvm::to_integer(text, integer, 10))
    return integer;
  if (double real = 0; llvm::to_float(text, real) && !text.empty() && std::isfinite(real))
    return real;
  return text.str();
}

static Setting fromJson(const llvm::json::Value &json) {
  if (std::optional<bool> truth = json.getAsBoolean())
    return *truth;
  if (std::optional<int64_t> integer = json.getAsInteger())
    return *integer;
  if (std::optional<double> real = json.getAsNumber())
    return *real;
  return json.getAsString() ? json.getAsString()->str() : llvm::formatv("{0}", json).str();
}

void Settings::define(llvm::StringRef nameAndValue) {
  auto [name, text] = nameAndValue.split('=');
  if (!nameAndValue.contains('=') || !llvm::json::isUTF8(nameAndValue))
    refuse({}, "expected NAME=VALUE, but found '" + nameAndValue + "'");
  set(name.trim().str(), text.trim().str(), "");
}

void Settings::set(const std::string &name, const Setting &value, const std::string &file) {
  overrides.try_emplace(name, Override{value, file});
}

void Settings::readConfig(const std::string &folder, llvm::StringRef model) {
  Override source{false, std::filesystem::path(folder) / "config.json"};
  std::optional<std::string> text = readText(source.file, "", diagnostics);
  if (!text)
    throw Halt();
  llvm::Expected<llvm::json::Value> json = llvm::json::parse(*text);
  if (!json)
    refuse(source, "this is not JSON: " + llvm::toString(json.takeError()));
  const llvm::json::Object *root = json->getAsObject();
  if (!root || root->getString("format") != "weft" || !root->getObject("settings"))
    refuse(source, "this is not the config of a Weft run or import; 'weft import' converts a "
                   "Hugging Face folder");
  if (int64_t version = root->getInteger("version").value_or(0);
      version < 1 || version > kNewestConfigVersion)
    refuse(source,
           llvm::formatv("its format is version {0}, but this compiler reads up to version {1}",
                         version, kNewestConfigVersion));
  for (const auto &[name, value] : *root->getObject("settings"))
    overrides.try_emplace(name.str(), Override{fromJson(value), source.file,
                                               root->getString("model").value_or(model) != model});
}

void Settings::refuse(const Override &source, const llvm::Twine &message) const {
  if (source.file.empty())
    throw DefineError(printable(("-D: " + message).str()));
  diagnostics.report(Fault::Setting, source.file, message);
  throw Halt();
}

Setting Settings::overridden(llvm::StringRef name, const Setting &fallback,
                             const Override &given) const {
  Setting wanted =
      given.file.empty() ? parseLike(std::get<std::string>(given.value), fallback) : given.value;
  std::optional<Setting> converted = convertLike(wanted, fallback);
  if (!converted)
    refuse(given, llvm::formatv("'{0}' must be {1}, but is given as '{2}'", name,
                                describeType(fallback), *spellConstant(toValue(given.value))));
  return *converted;
}

Value Settings::declare(Context &context, Name name, const Value &fallback) {
  Setting value = *toSetting(fallback);
  if (auto found = overrides.find(name.text); found != overrides.end()) {
    value = overridden(name.text, value, found->second);
    if (found->second.file.empty())
      definedNames.insert(name.text.str());
  }
  if (auto [first, isNew] = declared.try_emplace(name.text, Binding{toValue(value), name.range});
      !isNew)
    context.fail(Fault::Redefinition, name.range,
                 "there is already a setting named '" + name.text + "'",
                 {{first->second.range, "it is declared here"}});
  return toValue(value);
}

void Settings::declareInTask(llvm::StringRef task, Name name, const Value &fallback) {
  std::string qualified = (task + "." + name.text).str();
  const Override *given = nullptr;
  for (llvm::StringRef spelling : {llvm::StringRef(qualified), name.text}) {
    auto found = overrides.find(spelling);
    if (found == overrides.end() || isDeclared(spelling) || found->second.isOfAnotherModel)
      continue;
    if (!given || (found->second.file.empty() && !given->file.empty()))
      given = &found->second;
  }
  if (given && given->file.empty())
    definedNames.insert(qualified);
  inTasks[qualified] = {
      given ? toValue(overridden(qualified, *toSetting(fallback), *given)) : fallback, name.range};
}

std::optional<Value> Settings::findInTask(Name name) const {
  for (const Binding &binding : llvm::make_second_range(inTasks))
    if (binding.range.text().data() == name.text.data())
      return binding.value;
  return std::nullopt;
}

void Settings::checkAllTaken() const {
  auto names = llvm::to_vector(llvm::make_first_range(declared));
  llvm::append_range(names, llvm::make_first_range(inTasks));
  for (const auto &[name, given] : overrides) {
    auto takes = [&](llvm::StringRef own) { return own == name || own.split('.').second == name; };
    if (given.isOfAnotherModel || llvm::any_of(names, takes))
      continue;
    std::string hint = suggest(name, names);
    if (hint.empty() && !names.empty())
      hint = "; it has " + llvm::join(names, ", ");
    refuse(given, "the model has no setting named '" + name + "'" + hint);
  }
}

std::map<std::string, Setting> Settings::values() const {
  std::map<std::string, Setting> all;
  for (const auto &[name, binding] : declared)
    all[name.str()] = *toSetting(binding.value);
  for (const auto &[name, binding] : inTasks)
    all[name] = *toSetting(binding.value);
  return all;
}

} // namespace weft::frontend
