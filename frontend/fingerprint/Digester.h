#pragma once

#include "frontend/check/Settings.h"
#include "frontend/fingerprint/Declarations.h"
#include "frontend/fingerprint/Digest.h"

#include <set>

namespace weft::frontend {

/// Hashes the syntax of the user's files that a result depends on. A name stands for what it was
/// given, so the names of locals and functions, the order of declarations and code that the result
/// does not reach leave no trace. Settings and what Weft provides are hashed by their names alone,
/// so a digest is the same under any settings and in any release.
class Digester {
public:
  /// Without `trains`, initialisers and dropout are left out.
  Digester(Modules &modules, const Settings &settings, DeclarationTables &tables, bool trains)
      : modules(modules), settings(settings), tables(tables), trains(trains) {}

  Digest ofEntry(const Stmt &entry);
  /// What the task's calls do, and those of its own statements, such as `minimize`, that `counts`.
  Digest ofTask(const Stmt &task, llvm::function_ref<bool(const Stmt &)> counts);
  /// Of an expression at the top of its file.
  Digest ofExpression(const Expr &expr);

  std::set<std::string> settingsIn(const Digest &digest) const;

private:
  /// A file, or the body of a block, a function, a task or a field.
  struct Frame {
    Frame *parent = nullptr;
    const DeclarationTable *declarations = nullptr;
    /// Of a file.
    const Module *module = nullptr;
    const Stmt *owner = nullptr;
    uint64_t depth = 0;
    /// Arguments, and what code has assigned so far.
    llvm::StringMap<Digest> values = {};
    /// The declarations that were hashed since `values` last changed.
    llvm::StringMap<Digest> hashed = {};
    std::map<uint64_t, uint64_t> twins = {};

    void assign(llvm::StringRef name, Digest value);
    /// Tells apart things that are declared alike, such as two dimensions of one size.
    Digest distinct(Digest digest);
  };

  /// What a body does beside assigning names.
  using Effects = std::vector<Digest>;

  /// The function or block that a name stands for, if the syntax tells.
  struct Callee {
    const Stmt *declaration = nullptr;
    bool isWefts = false;
  };

  // Digester.cpp
  Digest untilSettled(llvm::function_ref<Digest()> pass);
  unsigned numberOf(const void *unknown);
  Digest setting(const Stmt &declaration, const std::string &name);
  Frame &fileOf(const Module &module);
  Frame open(const std::vector<Stmt> &body, const Stmt *owner, Frame &parent);
  Digest signature(const Stmt &callable, Frame &frame);
  std::optional<Digest> lookUp(llvm::StringRef name, Frame &frame);
  Digest declared(const Stmt &stmt, size_t position, Frame &frame);
  Digest assigned(const Stmt &stmt, size_t position, Frame &frame);
  Digest function(const Stmt &stmt, Frame &parent);
  Digest block(const Stmt &stmt, Frame &parent);
  Digest namedMembers(Frame &frame);

  // Expressions.cpp
  Digest evaluate(const Expr &expr, Frame &frame);
  Digest evaluateAll(llvm::StringRef kind, llvm::ArrayRef<Expr> exprs, Frame &frame);
  Digest call(const Expr &expr, Frame &frame);
  Callee findCallee(llvm::StringRef name, const Frame &frame);
  bool isWefts(const Expr &expr, llvm::StringRef name, const Frame &frame);
  std::optional<bool> decide(const Expr &condition, const Frame &frame);

  // Statements.cpp. Each of the first three tells whether the code has certainly returned.
  bool execute(llvm::ArrayRef<Stmt> body, Frame &frame, Effects &effects);
  bool executeOne(const Stmt &stmt, Frame &frame, Effects &effects);
  bool branch(const Stmt &stmt, Frame &frame, Effects &effects);
  void loop(const Stmt &stmt, Frame &frame, Effects &effects);

  Modules &modules;
  const Settings &settings;
  DeclarationTables &tables;
  bool trains;
  llvm::function_ref<bool(const Stmt &)> countsInTask;
  std::map<const Module *, Frame> files;
  /// Of a block or a field, only the members count that some code names after a dot.
  std::set<llvm::StringRef> members;
  llvm::DenseMap<const void *, unsigned> numbers;
  std::map<unsigned, std::string> settingNames;
  int nesting = 0;
};

} // namespace weft::frontend
