#include "frontend/check/Evaluator.h"
#include "frontend/check/Loop.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {

using Kind = Stmt::Kind;

Scope &Evaluator::makeScope(Scope::Kind kind, Scope *parent) {
  Scope &scope = *scopes.emplace_back(std::make_unique<Scope>());
  scope.kind = kind;
  scope.parent = parent;
  return scope;
}

void Evaluator::bind(Scope &scope, Name name, Value value, bool fixed) {
  if (observer && fixed)
    observer->declared(name, value);
  else if (observer)
    observer->assigned(name, value);
  Binding binding{std::move(value), name.range, fixed || scope.kind != Scope::Kind::Code};
  auto [existing, isNew] = scope.bindings.try_emplace(name.text, binding);
  // A loop runs the same declaration again.
  if (!isNew && (binding.fixed || existing->second.fixed) &&
      existing->second.range.begin != name.range.begin)
    context.fail(Fault::Redefinition, name.range, "'" + name.text + "' is already declared",
                 {{existing->second.range, "it is first declared here"}});
  existing->second = std::move(binding);
}

/// Poisons what a failed statement would have bound. Tells whether what follows it can still run.
static bool recover(const Stmt &failed, Scope &scope) {
  bool continues = true;
  failed.walkScope([&](const Stmt &stmt) {
    continues &= stmt.kind != Kind::Return &&
                 (stmt.kind != Kind::Require || scope.kind != Scope::Kind::Code);
    for (const Name &name : stmt.names)
      if (!scope.bindings.lookup(name.text).fixed)
        scope.bindings[name.text] = {Poison(), name.range};
  });
  return continues;
}

std::optional<Operand> Evaluator::execute(llvm::ArrayRef<Stmt> statements, Scope &scope) {
  llvm::SaveAndRestore deeper(depth, depth + 1);
  for (const Stmt &stmt : statements) {
    llvm::SaveAndRestore here(context.here, stmt.range);
    context.spend(1);
    try {
      if (std::optional<Operand> returned = executeOne(stmt, scope)) {
        if (observer && stmt.kind == Kind::Return)
          observer->assigned({stmt.range.text(), stmt.range}, returned->value);
        return returned;
      }
    } catch (const Abandon &) {
      if (!recover(stmt, scope))
        throw;
    }
  }
  return std::nullopt;
}

std::optional<Operand> Evaluator::executeOne(const Stmt &stmt, Scope &scope) {
  switch (stmt.kind) {
  case Kind::Return:
    if (stmt.values.size() == 1)
      return evaluate(stmt.values[0], scope);
    return Operand{evaluateList(stmt.values, scope),
                   stmt.values.front().range.through(stmt.values.back().range)};
  case Kind::If:
    return execute(
        context.expectTruth(evaluate(stmt.values[0], scope)) ? stmt.body : stmt.otherwise, scope);
  case Kind::For:
  case Kind::Repeat:
    return loop(stmt, scope);
  case Kind::Use:
    use(stmt, scope);
    break;
  case Kind::Const:
    declareConstant(stmt, scope);
    break;
  case Kind::Dim:
    if (stmt.values.size() == 2)
      declareSubset(stmt, scope);
    else
      declareDimension(stmt, scope);
    break;
  case Kind::Param:
  case Kind::DrawnParam:
  case Kind::Memory:
    declareGlobals(stmt, scope);
    break;
  case Kind::Limit:
    declareLimit(stmt.values[0], scope);
    break;
  case Kind::Block:
  case Kind::Function:
  case Kind::Entry:
  case Kind::Stage:
    scope.captured = true;
    bind(scope, stmt.names[0], Closure{&stmt, &scope}, /*fixed=*/true);
    break;
  case Kind::Task:
  case Kind::Checkpoint:
    modules.holding(stmt.range).directives.push_back(&stmt);
    break;
  case Kind::Assign:
    assign(stmt, scope);
    break;
  case Kind::Place:
    place(stmt, scope);
    break;
  case Kind::Update:
    update(stmt, scope);
    break;
  case Kind::Variable:
    declareVariable(stmt, scope);
    break;
  case Kind::Factor:
    declareFactor(stmt, scope);
    break;
  case Kind::Revise:
    updateVariable(stmt, scope);
    break;
  case Kind::Believe:
    believe(stmt, scope);
    break;
  case Kind::Evaluate:
    perform(stmt.values[0], scope);
    break;
  case Kind::Require:
    require(stmt, scope);
    break;
  case Kind::Report:
    report(stmt.values[0], scope);
    break;
  default:
    emitter->expectOutsideLoops("'" + stmt.range.text() + "'");
    directives->execute(stmt, scope);
  }
  return std::nullopt;
}

std::optional<Operand> Evaluator::loop(const Stmt &stmt, Scope &scope) {
  const Expr &range = stmt.values[0];
  bool reverse = range.kind == Expr::Kind::Call && range.operands.size() == 2 &&
                 range.operands[0].isName("reverse") && stmt.kind == Kind::For &&
                 range.operands[1].kind != Expr::Kind::Labelled &&
                 evaluate(range.operands[0], scope).as<const Builtin *>();
  Operand over = evaluate(reverse ? range.operands[1] : range, scope);
  if (stmt.kind == Kind::For && (reverse || over.as<DimAttr>())) {
    if (context.dims[context.expectDim(over)].whole)
      context.mismatch(over, "a dimension without gaps");
    DimensionLoop(*this, stmt, scope).run(*over.as<DimAttr>(), reverse);
    return std::nullopt;
  }
  if (stmt.kind == Kind::Repeat && over.as<Tensor>())
    context.fail(Fault::TypeMismatch, over.range,
                 "'repeat' is unrolled, so it needs a constant; 'for t in seq' takes as many steps "
                 "as a dimension has positions");
  ListPtr list =
      stmt.kind == Kind::For ? context.expect<ListPtr>(over, "a list or a dimension") : nullptr;
  int64_t count = list ? std::ssize(list->items) : context.expectCount(over, 0);
  context.spend(count);
  llvm::SaveAndRestore outer(context.site, context.site.enter("loop"));
  size_t errors = context.diagnostics.count();
  for (int64_t turn = 0; turn < count && context.diagnostics.count() == errors; ++turn) {
    llvm::SaveAndRestore inner(context.site, context.site.enter("turn"));
    if (stmt.names.size() == 2)
      bind(scope, stmt.names[0], turn, /*fixed=*/false);
    if (list)
      bind(scope, stmt.names.back(), list->items[turn], /*fixed=*/false);
    if (std::optional<Operand> returned = execute(stmt.body, scope))
      return returned;
  }
  return std::nullopt;
}

void Evaluator::perform(const Expr &call, Scope &scope) {
  llvm::SaveAndRestore here(context.here, call.range);
  if (!std::holds_alternative<Nothing>(evaluateCall(call, scope)))
    context.fail(Fault::TypeMismatch, call.range, "the result of this call is not used");
}

/// A schedule knows what a statement computes by the first name that it assigns.
mlir::StringAttr Evaluator::stageOfAssignment(const Stmt &stmt, const Scope &scope) const {
  if (!context.stage || scope.kind != Scope::Kind::Code || stmt.range.file->inLibrary)
    return context.stage;
  return emitter->builder.getStringAttr(context.stage.getValue() + "." + stmt.names[0].text);
}

void Evaluator::assign(const Stmt &stmt, Scope &scope) {
  const Expr &source = stmt.values[0];
  llvm::SaveAndRestore stage(context.stage, stageOfAssignment(stmt, scope));
  Operand value = evaluate(source, scope);
  std::vector<Value> values{value.value};
  if (value.as<Instance>() && source.kind == Expr::Kind::Call)
    while (values.size() < stmt.names.size())
      values.push_back(evaluate(source, scope).value);
  else if (stmt.names.size() > 1 && value.as<ListPtr>())
    values = (*value.as<ListPtr>())->items;
  if (values.size() != stmt.names.size())
    context.mismatch(value, llvm::formatv("{0} values", stmt.names.size()));
  for (auto [name, item] : llvm::zip_equal(stmt.names, values))
    bind(scope, name, item, /*fixed=*/false);
}

void Evaluator::update(const Stmt &stmt, Scope &scope) {
  if (emitter->purpose != Purpose::Update && emitter->purpose != Purpose::Train)
    context.fail(
        Fault::Misplaced, stmt.range,
        "only an optimiser, or a model under 'if training', can change a tensor with ':='");
  emitter->expectOutsideLoops("':='");
  constexpr llvm::StringLiteral kExpected = "a parameter or an optimiser's state";
  Operand target = evaluate(stmt.values[0], scope);
  const Global &global = *context.expect<Global *>(target, kExpected);
  if ((global.role != Role::Parameter && global.role != Role::Optimizer) || global.name.empty())
    context.mismatch(target, kExpected);
  emitter->store(global, evaluate(stmt.values[1], scope));
}

void Evaluator::require(const Stmt &stmt, Scope &scope) {
  if (!context.expectTruth(evaluate(stmt.values[0], scope)))
    context.fail(
        Fault::Requirement, stmt.values[0].range,
        context.expect<std::string>(evaluate(stmt.values[1], scope), "a message in quotes"));
}

void Evaluator::report(const Expr &labelled, Scope &scope) {
  if (emitter->purpose != Purpose::Evaluate && emitter->purpose != Purpose::Update)
    return;
  emitter->expectOutsideLoops("'report'");
  Operand value = evaluate(labelled.operands[1], scope);
  const Expr &label = labelled.operands[0];
  if (const auto *metric = value.as<Metric>(); metric && emitter->purpose == Purpose::Evaluate) {
    emitter->addMetric({label.text, label.range}, *metric);
    return;
  }
  Term term = emitter->read(value);
  if (emitter->purpose == Purpose::Update && !term.dims().empty())
    context.mismatch(value, "one number, as an optimiser reports");
  // Truth values stay such, so that the runtime can overrule them where a label is unseen.
  Element element = term.element == Element::Bool ? Element::Bool : Element::Real;
  emitter->addOutput({label.text, label.range}, emitter->materialize(term, element));
}

} // namespace weft::frontend
