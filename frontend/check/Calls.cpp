#include "frontend/check/Evaluator.h"
#include "frontend/emit/Shapes.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {
namespace {

struct Signature {
  llvm::StringRef name;
  std::vector<llvm::StringRef> slots;
  std::vector<bool> optional;
  /// How many slots can be filled by position, and whether more arguments may follow those.
  size_t positional = 0;
  bool variadic = false;
  Notes notes;
};

Signature signatureOf(const Builtin &builtin) {
  Signature signature;
  signature.name = builtin.name;
  for (llvm::StringRef slot : builtin.slots) {
    signature.variadic |= slot == "...";
    if (slot == "...")
      continue;
    signature.optional.push_back(slot.consume_back("?"));
    signature.slots.push_back(slot);
    signature.positional += !signature.variadic;
  }
  return signature;
}

Signature signatureOf(Closure closure) {
  const Stmt &callee = *closure.declaration;
  Signature signature;
  signature.name = callee.name() == kCallName ? closure.scope->block : callee.name();
  for (const Slot &slot : callee.arguments) {
    signature.slots.push_back(slot.name.text);
    signature.optional.push_back(slot.fallback.has_value());
  }
  signature.positional = signature.slots.size();
  signature.notes = {{callee.names[0].range, "it is declared here"}};
  return signature;
}

/// An operand for each slot, and then those for `...`.
std::vector<Operand> match(Context &context, const Signature &signature,
                           llvm::ArrayRef<Argument> arguments) {
  auto fail = [&](Range range, const llvm::Twine &message) {
    context.fail(Fault::Arguments, range, "'" + signature.name + "' " + message, signature.notes);
  };
  std::vector<Operand> matched(signature.slots.size(), {Nothing(), context.here});
  size_t next = 0;
  bool labelled = false;
  for (const auto &[label, operand] : arguments) {
    if (!label.text.empty()) {
      labelled = true;
      size_t slot = llvm::find(signature.slots, label.text) - signature.slots.begin();
      if (slot == signature.slots.size())
        fail(label.range,
             "has no argument '" + label.text + "'" + suggest(label.text, signature.slots));
      if (matched[slot].isGiven())
        fail(label.range, "is given '" + label.text + "' twice");
      matched[slot] = operand;
    } else if (labelled) {
      fail(operand.range, "needs a name for this argument, since it follows a named one");
    } else if (next < signature.positional) {
      matched[next++] = operand;
    } else if (signature.variadic) {
      matched.push_back(operand);
    } else {
      fail(operand.range, "takes only (" + llvm::join(signature.slots, ", ") + ")");
    }
  }
  for (auto [slot, name] : llvm::enumerate(signature.slots))
    if (!matched[slot].isGiven() && !signature.optional[slot])
      fail(context.here, "needs an argument for '" + name + "'");
  return matched;
}

/// Empty for library code, which is part of the stage that calls it.
std::string stageOf(Closure closure) {
  const Stmt &callee = *closure.declaration;
  if (callee.name() == kCallName)
    return closure.scope->stage;
  if (callee.range.file->inLibrary)
    return "";
  llvm::StringRef block = closure.scope->block;
  return (block + (block.empty() ? "" : ".") + callee.name()).str();
}

} // namespace

Value Evaluator::evaluateCall(const Expr &expr, Scope &scope) {
  Operand callee = evaluate(expr.operands[0], scope);
  std::vector<Argument> arguments;
  for (const Expr &argument : llvm::drop_begin(expr.operands)) {
    if (argument.kind != Expr::Kind::Labelled) {
      arguments.push_back({{}, evaluate(argument, scope)});
      continue;
    }
    const Expr &label = argument.operands[0];
    arguments.push_back({{label.range.text(), label.range}, evaluate(argument.operands[1], scope)});
  }
  return call(callee, arguments);
}

Value Evaluator::call(const Operand &callee, llvm::ArrayRef<Argument> arguments) {
  if (const auto *builtin = callee.as<const Builtin *>())
    return callBuiltin(**builtin, arguments);
  if (const auto *instance = callee.as<Instance>()) {
    if (!instance->members->bindings.contains(kCallName))
      context.fail(Fault::TypeMismatch, callee.range,
                   "the block " + instance->members->block + " has no unnamed 'fn (...)' to call");
    return call({member(callee, {kCallName, callee.range}).value, callee.range}, arguments);
  }
  return callClosure(context.expect<Closure>(callee, "a function or a block"), arguments);
}

Value Evaluator::callBuiltin(const Builtin &builtin, llvm::ArrayRef<Argument> arguments) {
  Signature signature = signatureOf(builtin);
  std::vector<Operand> matched = match(context, signature, arguments);
  std::vector<Operand> rest(matched.begin() + std::ssize(signature.slots), matched.end());
  matched.resize(signature.slots.size());

  auto invoke = [&](const Operand &callee, llvm::ArrayRef<Operand> operands) {
    std::vector<Argument> unnamed;
    for (const Operand &operand : operands)
      unnamed.push_back({{}, operand});
    return call(callee, unnamed);
  };
  Call invocation{*emitter, context, builtin.name, std::move(matched), std::move(rest), invoke};
  if (builtin.run)
    return builtin.run(invocation);
  if (std::optional<Value> value = directives && builtin.name == "config"
                                       ? directives->readConfig(invocation)
                                       : std::nullopt)
    return *value;
  if (builtin.name == "reverse")
    invocation.fail(Fault::Misplaced,
                    "'reverse' has a meaning only in a loop, as in 'for t in reverse(seq)'");
  if (builtin.name == "string")
    invocation.fail(Fault::Misplaced,
                    "'string' is only the type of a function's or a stage's argument");
  invocation.fail(Fault::Misplaced, "'" + builtin.name + "' has a meaning only in " +
                                        (llvm::is_contained({"config", "fresh"}, builtin.name)
                                             ? "a checkpoint block"
                                             : "a 'dim' declaration"));
}

void Evaluator::enter(Closure closure) {
  for (const Frame &frame : context.frames)
    if (frame.callee.declaration == closure.declaration && frame.callee.scope == closure.scope)
      context.fail(Fault::Recursion, context.here,
                   "'" + signatureOf(closure).name +
                       "' calls itself, but every call is inlined; use 'repeat' or 'for'",
                   {{frame.call, "it is first called here"}});
  if (std::ssize(context.frames) >= kMaxNesting)
    context.exceed(llvm::formatv("calls are nested deeper than the limit of {0}", kMaxNesting));
  context.frames.push_back({context.here, closure});
}

Value Evaluator::callClosure(Closure closure, llvm::ArrayRef<Argument> arguments) {
  const Stmt &callee = *closure.declaration;
  bool isBlock = callee.kind == Stmt::Kind::Block;
  if (isBlock && emitter->purpose != Purpose::Declare)
    context.fail(Fault::Misplaced, context.here,
                 "a block is instantiated at the top of a file or in another block, where its "
                 "parameters get their names");
  std::vector<Operand> given = match(context, signatureOf(closure), arguments);

  enter(closure);
  auto scope = std::make_unique<Scope>();
  scope->kind = isBlock ? Scope::Kind::Block : Scope::Kind::Code;
  scope->parent = closure.scope;
  scope->block = isBlock ? callee.name() : closure.scope->block;
  llvm::scope_exit leave([&] {
    context.frames.pop_back();
    if (isBlock || scope->captured)
      scopes.push_back(std::move(scope));
  });
  llvm::SaveAndRestore site(context.site,
                            context.site.enter(callee.name() == kCallName
                                                   ? llvm::StringRef(closure.scope->path)
                                                   : callee.name()));
  std::string stageName = stageOf(closure);
  llvm::SaveAndRestore stage(
      context.stage, stageName.empty() ? context.stage : emitter->builder.getStringAttr(stageName));

  bindArguments(callee, std::move(given), *scope);
  if (isBlock) {
    scope->instantiation = context.frames;
    execute(callee.body, *scope);
    return Instance{scope.get()};
  }
  if (callee.kind != Stmt::Kind::Stage)
    return runFunction(callee, *scope);
  emitter->expectOutsideLoops("a data stage");
  if (std::optional<Value> fields =
          directives ? directives->callStage(callee, *scope) : std::nullopt)
    return *fields;
  context.fail(Fault::Misplaced, context.here, "a data stage can be called only from a task");
}

void Evaluator::bindArguments(const Stmt &callee, std::vector<Operand> given, Scope &scope) {
  for (auto [slot, operand] : llvm::zip_equal(callee.arguments, given)) {
    if (!operand.isGiven())
      operand = evaluate(*slot.fallback, scope);
    scope.bindings[slot.name.text] = {operand.value, slot.name.range,
                                      scope.kind == Scope::Kind::Block};
    if (observer && callee.kind == Stmt::Kind::Entry)
      observer->declared(slot.name, operand.value);
    else if (observer)
      observer->assigned(slot.name, operand.value);
    llvm::copy_if(dimsIn(operand), std::back_inserter(scope.callersCopies), copyOf);
  }
  for (auto [slot, operand] : llvm::zip_equal(callee.arguments, given)) {
    if (!slot.type)
      continue;
    if (slot.type->isName("string")) {
      context.expect<std::string>(operand, "a string in quotes");
      continue;
    }
    inferGenerics(callee, *slot.type, operand, scope);
    Annotation type = annotation(*slot.type, scope);
    scope.bindings[slot.name.text].value =
        conform(operand, slot.name, type, callee.kind == Stmt::Kind::Entry);
  }
}

/// A generic dimension is the one that an argument has beside those its type names otherwise.
void Evaluator::inferGenerics(const Stmt &callee, const Expr &type, const Operand &argument,
                              Scope &scope) {
  std::optional<Name> unknown;
  Dims left = dimsIn(argument);
  for (const Expr &dim : llvm::drop_begin(type.operands, type.kind == Expr::Kind::Index)) {
    auto generic = llvm::find_if(callee.generics, [&](Name name) { return dim.isName(name.text); });
    if (generic != callee.generics.end() && !scope.bindings.contains(generic->text))
      unknown = *generic;
    else if (!callee.generics.empty() && dim.kind == Expr::Kind::Name)
      left = subtract(left, context.expectDim(evaluate(dim, scope)));
  }
  if (!unknown)
    return;
  if (left.size() != 1)
    context.fail(Fault::Annotation, argument.range,
                 llvm::formatv("cannot tell which dimension is '{0}', since this is {1}",
                               unknown->text, describe(argument.value)),
                 {{type.range, "its type is declared here"}});
  bind(scope, *unknown, left[0], /*fixed=*/true);
}

Value Evaluator::runFunction(const Stmt &function, Scope &scope) {
  std::optional<Operand> returned = execute(function.body, scope);
  if (function.results.empty())
    return returned ? returned->value : Nothing();

  std::vector<Operand> values;
  const ListPtr *several = returned ? returned->as<ListPtr>() : nullptr;
  if (several && function.results.size() > 1)
    for (const Value &item : (*several)->items)
      values.push_back({item, returned->range});
  else if (returned)
    values.push_back(*returned);
  if (values.size() != function.results.size())
    context.fail(
        Fault::Annotation, returned ? returned->range : function.names[0].range,
        llvm::formatv("expected as many results as the signature names ({0}), but found {1}",
                      function.results.size(), values.size()),
        {{function.results[0].name.range, "the results are named here"}});

  List results;
  for (auto [slot, value] : llvm::zip_equal(function.results, values)) {
    results.names.push_back(slot.name.text);
    results.items.push_back(slot.type ? conform(value, slot.name, annotation(*slot.type, scope),
                                                function.kind == Stmt::Kind::Entry)
                                      : value.value);
  }
  return makeResults(std::move(results));
}

/// An exact type, as an entry has, allows no other dimensions and fixes the layout.
Value Evaluator::conform(const Operand &value, Name name, const Annotation &type, bool exact) {
  Term term = emitter->read(value);
  if (term.element > type.element || !weft::includes(term.dims(), type.dims) ||
      (exact && !weft::includes(type.dims, term.dims()))) {
    std::string element = type.positionsOf ? spell(type.positionsOf)
                          : type.element == Element::Real && !type.dims.empty()
                              ? ""
                              : spell(type.element).str();
    context.fail(Fault::Annotation, value.range,
                 llvm::formatv("'{0}' must be {1}{2}, but is {3}", name.text, element,
                               type.dims.empty() ? "" : spell(type.dims), describe(value.value)),
                 {{type.range, "its type is declared here"}});
  }
  if (type.positionsOf)
    expectPositions(context, term, type.positionsOf, "clamp it");
  return exact ? Tensor{emitter->materialize(term, type.element, type.dims), term.bounds}
               : value.value;
}

} // namespace weft::frontend
