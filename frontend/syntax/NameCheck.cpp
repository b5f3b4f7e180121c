#include "frontend/syntax/NameCheck.h"

#include "llvm/ADT/SetVector.h"

namespace weft::frontend {
namespace {

class NameChecker {
public:
  NameChecker(llvm::ArrayRef<llvm::StringRef> builtins, Diagnostics &diagnostics)
      : diagnostics(diagnostics) {
    visible.insert_range(builtins);
  }

  void checkScope(llvm::ArrayRef<Stmt> body, const Stmt *owner) {
    size_t outer = visible.size();
    if (owner)
      checkSignature(*owner);
    for (const Stmt &stmt : body)
      stmt.walkScope([&](const Stmt &inner) { declare(inner.names); });
    for (const Stmt &stmt : body)
      stmt.walkScope([&](const Stmt &inner) { check(inner); });
    while (visible.size() > outer)
      visible.pop_back();
  }

private:
  void declare(llvm::ArrayRef<Name> names) {
    for (const Name &name : names)
      visible.insert(name.text);
  }

  void checkSignature(const Stmt &stmt) {
    declare(stmt.generics);
    for (const Slot &slot : stmt.arguments)
      declare(slot.name);
    checkSlots(stmt.arguments);
    checkSlots(stmt.results);
  }

  void checkSlots(llvm::ArrayRef<Slot> slots) {
    llvm::DenseMap<llvm::StringRef, Range> seen;
    for (const Slot &slot : slots) {
      if (auto [first, isNew] = seen.try_emplace(slot.name.text, slot.name.range); !isNew)
        diagnostics.report(Fault::Redefinition, slot.name.range,
                           "'" + slot.name.text + "' is already in this list",
                           {{first->second, "it is first named here"}});
      if (slot.type)
        check(*slot.type);
      if (slot.fallback)
        check(*slot.fallback);
    }
  }

  void check(const Stmt &stmt) {
    for (const Expr &value : stmt.values)
      check(value);
    if (!stmt.isControl())
      checkScope(stmt.body, &stmt);
  }

  void check(const Expr &expr) {
    if (expr.kind == Expr::Kind::Name && !visible.contains(expr.text))
      diagnostics.report(Fault::UnknownName, expr.range,
                         "nothing is named '" + expr.text + "'" +
                             suggest(expr.text, visible.getArrayRef()));
    if (expr.body)
      checkScope(*expr.body, nullptr);
    // Of labels, only those of an index name something in scope.
    for (const Expr &operand : expr.operands)
      if (operand.kind == Expr::Kind::Labelled && expr.kind == Expr::Kind::Index)
        check(operand.operands[0]);
    for (const Expr &operand : llvm::drop_begin(expr.operands, expr.kind == Expr::Kind::Labelled))
      check(operand);
  }

  Diagnostics &diagnostics;
  llvm::SetVector<llvm::StringRef> visible;
};

} // namespace

void checkNames(llvm::ArrayRef<Stmt> file, llvm::ArrayRef<llvm::StringRef> builtins,
                Diagnostics &diagnostics) {
  NameChecker(builtins, diagnostics).checkScope(file, nullptr);
}

} // namespace weft::frontend
