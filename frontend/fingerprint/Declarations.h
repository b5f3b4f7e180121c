#pragma once

#include "frontend/check/Modules.h"

#include "llvm/ADT/StringMap.h"

namespace weft::frontend {

/// A statement that declares a name, if the `if`s around it go these ways.
struct GuardedDeclaration {
  const Stmt *statement = nullptr;
  size_t position = 0;
  std::vector<std::pair<const Expr *, bool>> guards;
};

using DeclarationTable = llvm::StringMap<std::vector<GuardedDeclaration>>;

/// Finds the declarations of files and bodies by their names, under any settings.
class DeclarationTables {
public:
  /// In code, only functions count: they alone see names as these are when they are called.
  const DeclarationTable &of(const std::vector<Stmt> &body, bool isCode) {
    auto [table, isNew] = tables.try_emplace(&body);
    if (isNew)
      collect(body, isCode, {}, table->second);
    return table->second;
  }

private:
  static void collect(llvm::ArrayRef<Stmt> body, bool isCode, GuardedDeclaration around,
                      DeclarationTable &table) {
    for (const Stmt &stmt : body) {
      if (stmt.kind == Stmt::Kind::If) {
        around.guards.emplace_back(stmt.values.data(), true);
        collect(stmt.body, isCode, around, table);
        around.guards.back().second = false;
        collect(stmt.otherwise, isCode, around, table);
        around.guards.pop_back();
      } else if (stmt.isControl()) {
        collect(stmt.body, isCode, around, table);
      } else if (isCode ? stmt.kind == Stmt::Kind::Function : stmt.kind != Stmt::Kind::Task) {
        for (auto [position, name] : llvm::enumerate(stmt.names))
          table[name.text].push_back({&stmt, position, around.guards});
      }
    }
  }

  std::map<const std::vector<Stmt> *, DeclarationTable> tables;
};

} // namespace weft::frontend
