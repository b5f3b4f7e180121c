#include "frontend/fingerprint/Computations.h"

#include "frontend/fingerprint/Digester.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::frontend {
namespace {

llvm::StringRef labelOf(const Stmt &stmt) { return stmt.values[0].operands[0].text; }

class ComputationList {
public:
  ComputationList(mlir::Builder builder, Modules &modules, const Settings &settings)
      : builder(builder), training(modules, settings, tables, /*trains=*/true),
        inference(modules, settings, tables, /*trains=*/false) {}

  void addEntry(const Stmt &entry) { add(entry, "", "entry", inference, inference.ofEntry(entry)); }

  void addTask(const Stmt &task) {
    using Kind = Stmt::Kind;
    bool minimizes = false;
    std::set<llvm::StringRef> predictions, kept;
    for (const Stmt &stmt : task.body)
      stmt.walkScope([&](const Stmt &inner) {
        minimizes |= inner.kind == Kind::Minimize;
        if (inner.kind == Kind::Predict)
          predictions.insert(labelOf(inner));
        if (inner.kind == Kind::Keep)
          kept.insert(inner.values[1].text);
      });

    auto addPart = [&](const std::string &suffix, llvm::StringRef kind, Digester &digester,
                       llvm::function_ref<bool(const Stmt &)> counts) {
      add(task, suffix, kind, digester, digester.ofTask(task, [&](const Stmt &stmt) {
        return stmt.kind == Kind::Carry || counts(stmt);
      }));
    };
    if (minimizes) {
      addPart(".loss", "loss", inference,
              [](const Stmt &stmt) { return stmt.kind == Kind::Minimize; });
      addPart(".training", "training", training, [](const Stmt &stmt) {
        return stmt.kind == Kind::Minimize || stmt.kind == Kind::Optimizer;
      });
    }
    // A run compares this figure with its earlier values.
    for (llvm::StringRef name : kept)
      addPart(".keep." + name.str(), "training", inference,
              [&](const Stmt &stmt) { return stmt.kind == Kind::Report && labelOf(stmt) == name; });
    for (llvm::StringRef name : predictions)
      addPart(".predict." + name.str(), "prediction", inference, [&](const Stmt &stmt) {
        return stmt.kind == Kind::Again || stmt.kind == Kind::Until ||
               (stmt.kind == Kind::Predict && labelOf(stmt) == name);
      });
  }

  mlir::ArrayAttr finish() { return builder.getArrayAttr(computations); }

private:
  void add(const Stmt &owner, const std::string &suffix, llvm::StringRef kind,
           const Digester &digester, const Digest &digest) {
    constexpr unsigned kDigits = 16;
    std::set<std::string> settings = digester.settingsIn(digest);
    mlir::NamedAttrList computation;
    computation.set("name", builder.getStringAttr(owner.name() + suffix));
    computation.set("kind", builder.getStringAttr(kind));
    computation.set("owner", builder.getStringAttr(owner.name()));
    computation.set("fingerprint", builder.getStringAttr(
                                       llvm::utohexstr(digest.hash, /*LowerCase=*/true, kDigits)));
    computation.set("settings",
                    builder.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(settings)));
    computations.push_back(computation.getDictionary(builder.getContext()));
  }

  mlir::Builder builder;
  DeclarationTables tables;
  Digester training, inference;
  std::vector<mlir::Attribute> computations;
};

} // namespace

mlir::ArrayAttr describeComputations(mlir::Builder builder, Modules &modules,
                                     const Settings &settings) {
  ComputationList list(builder, modules, settings);
  const Module &main = modules.main();
  for (const auto &[name, binding] : main.scope->bindings)
    if (const auto *closure = std::get_if<Closure>(&binding.value);
        closure && closure->declaration->kind == Stmt::Kind::Entry &&
        closure->declaration->name() == name && closure->scope == main.scope)
      list.addEntry(*closure->declaration);
  for (const Stmt *stmt : main.directives)
    if (stmt->kind == Stmt::Kind::Task)
      list.addTask(*stmt);
  return list.finish();
}

std::set<std::string> findChosenSettings(Modules &modules, const Settings &settings) {
  std::set<std::string> chosen = settings.defined();
  if (chosen.empty())
    return chosen;
  DeclarationTables tables;
  Digester digester(modules, settings, tables, /*trains=*/true);
  auto follow = [&](const Stmt &stmt) {
    if ((stmt.kind != Stmt::Kind::Const && stmt.kind != Stmt::Kind::Dim) || stmt.values.empty() ||
        !settings.hasDefault(stmt.name()))
      return;
    for (const std::string &source : digester.settingsIn(digester.ofExpression(stmt.values[0])))
      if (chosen.contains(source))
        chosen.insert(stmt.name().str());
  };
  // A setting is declared after those that it follows from.
  for (const Module *module : modules.declared)
    if (!module->file.inLibrary)
      for (const Stmt &stmt : module->statements)
        stmt.walkScope(follow);
  return chosen;
}

} // namespace weft::frontend
