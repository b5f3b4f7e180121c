#pragma once

#include "frontend/syntax/Ast.h"

#include "llvm/ADT/MapVector.h"

namespace weft::frontend {

struct Declaration {
  Name name;
  /// What binds the name. For an argument, that is its function.
  const Stmt *statement = nullptr;
};

/// Goes through the names of a file by their scopes alone, without running anything. Unlike
/// elaboration, it also sees the functions that nobody calls and the branches that are not taken.
class NameWalk {
public:
  virtual ~NameWalk() = default;

  void walk(llvm::ArrayRef<Stmt> file) { walkScope(file, nullptr); }

protected:
  /// Comes for all that a scope binds, before any use within it.
  virtual void visitDeclaration(const Declaration & /*declaration*/) {}
  virtual void visitUse(const Expr & /*name*/) {}
  /// The arguments of a signature, or its results.
  virtual void visitSlots(llvm::ArrayRef<Slot> /*slots*/) {}

  /// For each name, the first declaration in the innermost scope that has one. Outer ones lead.
  llvm::MapVector<llvm::StringRef, Declaration> visible;

private:
  void walkScope(llvm::ArrayRef<Stmt> body, const Stmt *owner);
  void walkSlots(llvm::ArrayRef<Slot> slots);
  void walkStatement(const Stmt &stmt);
  void walkExpression(const Expr &expr);
};

} // namespace weft::frontend
