#include "frontend/check/Evaluator.h"
#include "frontend/check/Sizes.h"
#include "frontend/emit/Elementwise.h"
#include "frontend/syntax/NameCheck.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {

/// More than any machine holds, and few enough that no size in bytes overflows.
static constexpr double kMaxElements = 0x1p48;

Evaluator::Evaluator(Context &context, Modules &modules, Settings &settings)
    : context(context), modules(modules), settings(settings), emitter(&declarations),
      declarations(context) {
  // These mean something in one construct only, which looks for them by name.
  builtins = {{"learned", {}, nullptr},      {"memory", {"limit?"}, nullptr},
              {"string", {}, nullptr},       {"fresh", {}, nullptr},
              {"reverse", {"dim"}, nullptr}, {"config", {"key", "missing?", "null?"}, nullptr}};
  for (auto group : {elementwiseBuiltins, shapeBuiltins, reductionBuiltins, listBuiltins,
                     sequenceBuiltins, derivativeBuiltins, batchBuiltins, fieldBuiltins,
                     inferenceBuiltins, recipeBuiltins, trainingBuiltins, metricBuiltins})
    llvm::append_range(builtins, group());
  builtinScope = &makeScope(Scope::Kind::File, nullptr);
  for (const Builtin &builtin : builtins)
    builtinScope->bindings[builtin.name].value = &builtin;
}

const Builtin *Evaluator::findBuiltin(llvm::StringRef name) const {
  auto found = std::ranges::find(builtins, name, &Builtin::name);
  return found == builtins.end() ? nullptr : &*found;
}

Scope &Evaluator::declareModule(Module &module) {
  if (module.broken)
    throw Abandon();
  if (!module.scope) {
    checkNames(module.statements, llvm::to_vector(llvm::make_first_range(builtinScope->bindings)),
               context.diagnostics);
    module.scope = &makeScope(Scope::Kind::File, builtinScope);
    execute(module.statements, *module.scope);
    module.declared = true;
    modules.declared.push_back(&module);
    nameGlobals(*module.scope);
  }
  return *module.scope;
}

void Evaluator::use(const Stmt &stmt, Scope &scope) {
  const Expr &label = stmt.values[0];
  Module *module = modules.find(label.text, *stmt.range.file);
  if (!module)
    context.fail(Fault::UnknownModule, label.range,
                 "there is no " + label.text + ".weft beside this file or in the library");
  if (module->scope && !module->declared)
    context.fail(Fault::ImportCycle, label.range,
                 "'" + label.text + "' uses this file, so this file cannot use it");
  if (depth > kMaxNesting)
    context.exceed(
        llvm::formatv("files use one another deeper than the limit of {0}", kMaxNesting));

  modules.used[&stmt] = module;
  const auto &offered = declareModule(*module).bindings;
  for (const Name &name : stmt.names) {
    const auto *found = offered.find(name.text);
    if (found == offered.end())
      context.diagnostics.report(
          Fault::UnknownName, name.range,
          "'" + label.text + "' has nothing named '" + name.text + "'" +
              suggest(name.text, llvm::to_vector(llvm::make_first_range(offered))));
    bind(scope, name, found == offered.end() ? Poison() : found->second.value, /*fixed=*/true);
  }
}

Value Evaluator::asSetting(Name name, const Value &fallback, const Scope &scope) {
  // A file of the library that has a checkpoint block is a part of the model.
  auto isCheckpoint = [](const Stmt &stmt) { return stmt.kind == Stmt::Kind::Checkpoint; };
  if (scope.kind != Scope::Kind::File ||
      (name.range.file->inLibrary &&
       llvm::none_of(modules.holding(name.range).statements, isCheckpoint)))
    return settings.findInTask(name).value_or(fallback);
  return settings.declare(context, name, fallback);
}

void Evaluator::declareConstant(const Stmt &stmt, Scope &scope) {
  Operand value = evaluate(stmt.values[0], scope);
  if (!toSetting(value.value))
    context.mismatch(value, "a number, a truth value or a string, known at build time");
  bind(scope, stmt.names[0], asSetting(stmt.names[0], value.value, scope), /*fixed=*/true);
}

static bool isLiteral(const Expr &expr) {
  if (expr.kind == Expr::Kind::Operator)
    return expr.operands.size() == 1 && isLiteral(expr.operands[0]);
  return expr.operands.empty() && llvm::is_contained({Expr::Kind::Integer, Expr::Kind::Real,
                                                      Expr::Kind::Boolean, Expr::Kind::String},
                                                     expr.kind);
}

void Evaluator::declareTaskSettings(const Module &module) {
  for (const Stmt *task : module.directives)
    for (const Stmt &stmt : task->body)
      if (task->kind == Stmt::Kind::Task && stmt.kind == Stmt::Kind::Const &&
          isLiteral(stmt.values[0]))
        attempt([&] {
          settings.declareInTask(task->name(), stmt.names[0],
                                 evaluate(stmt.values[0], *module.scope).value);
        });
}

void Evaluator::collectParts(const Expr &expr, Scope &scope, Dims &parts) {
  if (!expr.isOperator("++")) {
    parts.push_back(context.expectDim(evaluate(expr, scope)));
    return;
  }
  for (const Expr &side : expr.operands)
    collectParts(side, scope, parts);
}

Dimension Evaluator::defineDimension(Name name, const Expr &expr, Scope &scope) {
  Dimension result;
  if (expr.isName("learned")) {
    result.kind = Dimension::Kind::Learned;
    return result;
  }
  if (expr.kind == Expr::Kind::Call && expr.operands[0].isName("memory")) {
    if (expr.operands.size() != 2 || expr.operands[1].kind == Expr::Kind::Labelled)
      context.fail(Fault::Arguments, expr.range,
                   "'memory' takes the most rows to keep, or 0 to keep all");
    result.kind = Dimension::Kind::Memory;
    result.limit = context.expectCount(evaluate(expr.operands[1], scope), 0);
    return result;
  }
  if (expr.isOperator("++")) {
    collectParts(expr, scope, result.parts);
    result.start = context.dims[result.parts[0]].start;
    for (DimAttr part : result.parts)
      result.size = result.size + context.dims[part].size;
    return result;
  }

  if (std::optional<Dimension> computed = findComputedDimension(*this, expr, scope))
    return *computed;
  Operand size{Nothing(), expr.range};
  if (expr.isOperator("-") || expr.isOperator("+")) {
    Operand sides[] = {evaluate(expr.operands[0], scope), evaluate(expr.operands[1], scope)};
    if (sides[0].as<DimAttr>() || sides[1].as<DimAttr>()) {
      const Dimension &left =
          context
              .dims[context.expect<DimAttr>(sides[0], "a dimension, or size(...) on both sides")];
      const Dimension &right =
          context
              .dims[context.expect<DimAttr>(sides[1], "a dimension, or size(...) on both sides")];
      if (left.whole || right.whole)
        context.fail(Fault::BadDimension, expr.range,
                     "a subset has gaps, so it cannot be added or subtracted");
      result.start = expr.text == "-" ? left.start - right.last() : left.start + right.start;
      result.size = left.size + right.size - 1;
      return result;
    }
    size.value = apply(*emitter, expr.text, sides);
  } else {
    size = evaluate(expr, scope);
  }
  context.expect<int64_t>(size,
                          "a constant integer, learned, memory(n), or a ++, + or - of dimensions");
  result.size = std::get<int64_t>(asSetting(name, size.value, scope));
  return result;
}

void Evaluator::declareDimension(const Stmt &stmt, Scope &scope) {
  Name name = stmt.names[0];
  Dimension dimension;
  dimension.kind = Dimension::Kind::PerExample;
  if (!stmt.values.empty())
    dimension = defineDimension(name, stmt.values[0], scope);
  const Linear &size = dimension.size;
  auto countsExamples = [](const Linear &sum) {
    return llvm::any_of(llvm::make_first_range(sum.terms), std::mem_fn(&DimAttr::isExamples));
  };
  if (countsExamples(size) || llvm::any_of(dimension.bounds, [&](const Quotient &bound) {
        return countsExamples(bound.dividend);
      }))
    context.fail(Fault::BadDimension, name.range, "no dimension can follow from 'examples'");
  bool fits = llvm::isInt<32>(size.constant) && llvm::isInt<32>(dimension.start.constant) &&
              llvm::all_of(size.terms, [](auto term) { return llvm::isInt<32>(term.second); });
  if (dimension.kind == Dimension::Kind::Formula &&
      (!fits || (size.isConstant() && size.constant < 1)))
    context.fail(Fault::BadDimension, name.range,
                 llvm::formatv("a size is from 1 to {0}, but that of {1} is {2}", INT32_MAX,
                               name.text, size.spell()));
  bind(scope, name, context.dims.declare(name, dimension), /*fixed=*/true);
}

void Evaluator::declareSubset(const Stmt &stmt, Scope &scope) {
  emitter->expectOutsideLoops("a subset");
  Operand whole = evaluate(stmt.values[0], scope), condition = evaluate(stmt.values[1], scope);
  Dimension dimension;
  dimension.kind = Dimension::Kind::Subset;
  dimension.whole = context.expectDim(whole);
  const Dimension &range = context.dims[dimension.whole];
  if (range.whole)
    context.fail(Fault::BadDimension, whole.range,
                 "a subset has no subsets; take one of " + spell(range.whole) +
                     " with both conditions");
  if (range.start != 0 || copyOf(dimension.whole) > 0)
    context.mismatch(whole, "a dimension that starts at 0 and has no prime");
  Term chosen = readCondition(*emitter, condition);
  if (!weft::includes(dimension.whole, chosen.dims()))
    context.mismatch(condition, "truth values over " + spell(dimension.whole) + " alone");
  DimAttr dim = context.dims.declare(stmt.names[0], dimension);
  emitter->addSubset(dim, emitter->materialize(chosen, Element::Bool, dimension.whole));
  bind(scope, stmt.names[0], dim, /*fixed=*/true);
}

static void checkGlobalType(Context &context, const Annotation &type, bool isMemory) {
  if (type.element != Element::Real)
    context.fail(Fault::Annotation, type.range, "parameters and memories hold reals");
  double elements = 1;
  int varying = 0;
  for (DimAttr dim : type.dims) {
    elements *= dim.isStatic() ? static_cast<double>(dim.getSize()) : 1;
    varying += dim.isPerExample();
    if (dim.isPerExample() && !isMemory)
      context.fail(Fault::BadDimension, type.range,
                   "a parameter cannot run over " + spell(dim) +
                       ", whose size differs between examples",
                   {{context.dims[dim].name.range, "it is declared here"}});
  }
  if (elements > kMaxElements)
    context.fail(Fault::Limit, type.range,
                 llvm::formatv("this has {0:e} elements, more than any memory holds", elements));
  if (isMemory && (varying != 1 || copyOf(type.dims[0]) != 0 ||
                   context.dims[type.dims[0]].kind != Dimension::Kind::Memory))
    context.fail(Fault::Memory, type.range,
                 "a memory's first dimension is one declared with memory(n), and no other may "
                 "differ between examples");
}

void Evaluator::declareLimit(const Expr &labelled, Scope &scope) {
  Operand limited = evaluate(labelled.operands[0], scope);
  DimAttr dim = context.expectDim(limited);
  if (!dim.isPerExample())
    context.mismatch(limited, "a dimension with a size for each example");
  int64_t most = context.expectCount(evaluate(labelled.operands[1], scope), 0);
  int64_t &limit = context.limits.try_emplace(dim.getBaseName().str(), most).first->second;
  limit = std::min(limit, most);
}

void Evaluator::declareGlobals(const Stmt &stmt, Scope &scope) {
  for (const Name &mark : stmt.marks)
    if (mark.text != "no_decay")
      context.fail(Fault::UnknownName, mark.range, "the only mark for a parameter is @no_decay");
  bool isMemory = stmt.kind == Stmt::Kind::Memory;
  Annotation type = annotation(stmt.values[0], scope);
  checkGlobalType(context, type, isMemory);
  for (const Name &name : stmt.names) {
    context.spend(1);
    Global &global = context.globals.emplace_back(
        Global{isMemory ? Role::Memory : Role::Parameter, type.dims, name.range});
    global.noDecay = !stmt.marks.empty();
    global.declaration = &stmt;
    global.scope = &scope;
    bind(scope, name, &global, /*fixed=*/true);
  }
}

void Evaluator::nameValue(const Value &value, const std::string &path, const std::string &stage) {
  context.spend(1);
  if (const auto *global = std::get_if<Global *>(&value); global && (*global)->name.empty()) {
    context.claimSymbol(path, (*global)->range);
    (*global)->name = path;
  } else if (const ListPtr *list = std::get_if<ListPtr>(&value)) {
    for (auto [position, item] : llvm::enumerate((*list)->items))
      nameValue(item, path + "." + std::to_string(position), "");
  } else if (const Instance *instance = std::get_if<Instance>(&value);
             instance && instance->members->path.empty()) {
    Scope &members = *instance->members;
    members.path = path;
    members.stage = stage.empty() ? members.block.str() : stage;
    for (const auto &[name, binding] : members.bindings)
      nameValue(binding.value, path + "." + name.str(), (members.block + "." + name).str());
  }
}

void Evaluator::nameGlobals(const Scope &file) {
  for (const auto &[name, binding] : file.bindings) {
    llvm::SaveAndRestore here(context.here, binding.range);
    nameValue(binding.value, name.str(), name.str());
  }
}

} // namespace weft::frontend
