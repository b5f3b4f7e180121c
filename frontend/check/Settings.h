#pragma once

#include "frontend/Checkpoint.h"
#include "frontend/emit/Context.h"

#include <set>

namespace weft::frontend {

/// The top-level constants and fixed sizes of a model, and the values that replace their defaults.
class Settings {
public:
  explicit Settings(Diagnostics &diagnostics) : diagnostics(diagnostics) {}

  /// Of two values for one name, the one given first wins.
  void define(llvm::StringRef nameAndValue);
  void set(const std::string &name, const Setting &value, const std::string &file);
  /// Reads the `config.json` of a weights folder. That of another model than `model` gives only the
  /// settings that both have.
  void readConfig(const std::string &folder, llvm::StringRef model);

  /// Declares a setting, and gives its value.
  Value declare(Context &context, Name name, const Value &fallback);
  /// The same for a constant at the top of a task, once the files' own are declared. It is named
  /// `task.name`, and `name` alone sets it in every task.
  void declareInTask(llvm::StringRef task, Name name, const Value &fallback);
  /// The value of the task's setting that is declared at `name`, if it is one.
  std::optional<Value> findInTask(Name name) const;
  bool isDeclared(llvm::StringRef name) const { return declared.contains(name); }
  /// Whether a top-level setting has the value that the source gives it.
  bool hasDefault(llvm::StringRef name) const {
    return isDeclared(name) && !overrides.contains(name);
  }
  /// Those that took their values from `-D`.
  const std::set<std::string> &defined() const { return definedNames; }
  /// Refuses a value that no setting took.
  void checkAllTaken() const;
  std::map<std::string, Setting> values() const;

private:
  /// From `file`, or if that is empty from `-D`, whose value is still text.
  struct Override {
    Setting value;
    std::string file;
    bool isOfAnotherModel = false;
  };

  [[noreturn]] void refuse(const Override &source, const llvm::Twine &message) const;

  Setting overridden(llvm::StringRef name, const Setting &fallback, const Override &given) const;

  Diagnostics &diagnostics;
  std::map<std::string, Override, std::less<>> overrides;
  llvm::MapVector<llvm::StringRef, Binding> declared;
  std::map<std::string, Binding> inTasks;
  std::set<std::string> definedNames;
};

Value toValue(const Setting &setting);
std::optional<Setting> toSetting(const Value &value);
mlir::Attribute toAttribute(mlir::Builder builder, const Setting &setting);
/// `value` with the type of `model`, if it has that or is an integer for a real.
std::optional<Setting> convertLike(const Setting &value, const Setting &model);
/// Such as "an integer".
llvm::StringRef describeType(const Setting &setting);

} // namespace weft::frontend
