#include "frontend/syntax/NameWalk.h"

namespace weft::frontend {

void NameWalk::walkScope(llvm::ArrayRef<Stmt> body, const Stmt *owner) {
  size_t outer = visible.size();
  llvm::SmallDenseMap<llvm::StringRef, Declaration> shadowed;
  auto declare = [&](llvm::ArrayRef<Name> names, const Stmt &statement) {
    for (const Name &name : names) {
      if (shadowed.try_emplace(name.text, visible.lookup(name.text)).second)
        visible[name.text] = {name, &statement};
      visitDeclaration({name, &statement});
    }
  };
  if (owner) {
    declare(owner->generics, *owner);
    for (const Slot &slot : owner->arguments)
      declare(slot.name, *owner);
    walkSlots(owner->arguments);
    walkSlots(owner->results);
  }
  for (const Stmt &stmt : body)
    stmt.walkScope([&](const Stmt &inner) { declare(inner.names, inner); });
  for (const Stmt &stmt : body)
    stmt.walkScope([&](const Stmt &inner) { walkStatement(inner); });

  for (const auto &[name, declaration] : shadowed)
    visible[name] = declaration;
  while (visible.size() > outer)
    visible.pop_back();
}

void NameWalk::walkSlots(llvm::ArrayRef<Slot> slots) {
  visitSlots(slots);
  for (const Slot &slot : slots) {
    if (slot.type)
      walkExpression(*slot.type);
    if (slot.fallback)
      walkExpression(*slot.fallback);
  }
}

void NameWalk::walkStatement(const Stmt &stmt) {
  for (const Expr &value : stmt.values)
    walkExpression(value);
  if (!stmt.isControl())
    walkScope(stmt.body, &stmt);
}

void NameWalk::walkExpression(const Expr &expr) {
  if (expr.kind == Expr::Kind::Name)
    visitUse(expr);
  if (expr.body)
    walkScope(*expr.body, nullptr);
  // Of labels, only those of an index name something in scope.
  for (const Expr &operand : expr.operands)
    if (operand.kind == Expr::Kind::Labelled && expr.kind == Expr::Kind::Index)
      walkExpression(operand.operands[0]);
  for (const Expr &operand : llvm::drop_begin(expr.operands, expr.kind == Expr::Kind::Labelled))
    walkExpression(operand);
}

} // namespace weft::frontend
