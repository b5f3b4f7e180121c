#include "frontend/check/Evaluator.h"
#include "frontend/emit/Elementwise.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {

/// A schedule knows the arithmetic of an update by the name of its variable.
static mlir::StringAttr stageOfVariable(const Context &context, const Variable &variable) {
  return mlir::StringAttr::get(context.stage.getContext(),
                               context.stage.getValue() + "." + variable.range.text());
}

Value Evaluator::runField(const Expr &block, Scope &scope) {
  Scope &members = makeScope(Scope::Kind::Code, &scope);
  members.block = scope.block;
  members.field = fields.emplace_back(std::make_unique<Field>(emitter->loopDepth())).get();
  scope.captured = true;
  llvm::SaveAndRestore inside(context.field, members.field);
  size_t errors = context.diagnostics.count();
  if (std::optional<Operand> returned = execute(*block.body, members))
    context.fail(Fault::Misplaced, returned->range,
                 "a mean_field block does not return; its names are the members of its result");
  if (context.diagnostics.count() != errors)
    throw Abandon();
  return Instance{&members};
}

Field &Evaluator::expectField(const Stmt &stmt) {
  if (!context.field)
    context.fail(Fault::Misplaced, stmt.range,
                 "'" + stmt.range.text() + "' has a meaning only in a mean_field block");
  context.field->expectOwnLoop(*emitter);
  return *context.field;
}

Operand Evaluator::evaluateWhere(const Stmt &stmt, size_t position, Scope &scope) {
  return position < stmt.values.size() ? evaluate(stmt.values[position], scope)
                                       : Operand{Nothing(), stmt.range};
}

void Evaluator::declareVariable(const Stmt &stmt, Scope &scope) {
  Field &field = expectField(stmt);
  if (stmt.values[0].kind != Expr::Kind::List)
    context.fail(Fault::Annotation, stmt.values[0].range,
                 "expected the dimensions that have a variable at each position, such as [seq]");
  Dims sites = annotation(stmt.values[0], scope).dims;
  Operand values = evaluate(stmt.values[1], scope);
  bind(scope, stmt.names[0],
       field.addVariable(*emitter, stmt.names[0], sites, values, evaluateWhere(stmt, 2, scope)),
       /*fixed=*/true);
}

/// A factor's product is never formed, so its terms may pair their dimensions freely.
void Evaluator::collectTerms(const Expr &expr, Scope &scope, std::vector<Operand> &terms) {
  if (expr.isOperator("*") || expr.isOperator("/")) {
    collectTerms(expr.operands[0], scope, terms);
    if (expr.text == "*") {
      collectTerms(expr.operands[1], scope, terms);
      return;
    }
    Operand divisor = evaluate(expr.operands[1], scope);
    terms.push_back({apply(*emitter, "/", {{1.0, divisor.range}, divisor}), divisor.range});
  } else if (expr.kind == Expr::Kind::Operator && expr.text == "-" && expr.operands.size() == 1) {
    terms.push_back({-1.0, expr.range});
    collectTerms(expr.operands[0], scope, terms);
  } else {
    terms.push_back(evaluate(expr, scope));
  }
}

void Evaluator::declareFactor(const Stmt &stmt, Scope &scope) {
  Field &field = expectField(stmt);
  Operand where = evaluateWhere(stmt, 1, scope);
  llvm::SaveAndRestore here(context.here, stmt.values[0].range);
  auto evaluateTerms = [&] {
    std::vector<Operand> terms;
    collectTerms(stmt.values[0], scope, terms);
    return terms;
  };
  field.addFactor(*emitter, evaluateTerms, where);
}

void Evaluator::updateVariable(const Stmt &stmt, Scope &scope) {
  Operand target = evaluate(stmt.values[0], scope);
  Variable &variable = context.expectVariable(target);
  llvm::SaveAndRestore stage(context.stage, stageOfVariable(context, variable));
  Operand where = evaluateWhere(stmt, 1, scope);
  setLogits(*emitter, variable, {variable.field->message(*emitter, variable), target.range}, where);
}

void Evaluator::believe(const Stmt &stmt, Scope &scope) {
  const Expr &target = stmt.values[0];
  Operand owner = evaluate(target.operands[0], scope);
  Variable &variable = context.expectVariable(owner);
  // This refuses any name but the two.
  member(owner, {target.text, target.range});
  llvm::SaveAndRestore stage(context.stage, stageOfVariable(context, variable));
  Operand value = evaluate(stmt.values[1], scope);
  if (target.text == "belief")
    setBelief(*emitter, variable, value);
  else
    setLogits(*emitter, variable, value, {Nothing(), stmt.range});
}

} // namespace weft::frontend
