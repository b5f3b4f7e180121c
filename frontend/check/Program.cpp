#include "frontend/check/Program.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {
namespace {

constexpr llvm::StringLiteral kInitialize = "model.initialize";

void initialize(Evaluator &evaluator, const Global &parameter) {
  Context &context = evaluator.context;
  // Keyed by name, a parameter's first value does not depend on which others there are.
  context.site = Site().enter(parameter.name);
  Operand value = evaluator.evaluate(parameter.declaration->values[1], *parameter.scope);
  context.here = value.range;
  if (parameter.declaration->kind == Stmt::Kind::DrawnParam) {
    if (!value.as<Closure>() && !value.as<const Builtin *>())
      context.mismatch(value, "an initialiser, such as normal(0.02); '=' sets a plain value");
    Value dims = makeList({parameter.dims.begin(), parameter.dims.end()});
    value.value = evaluator.call(value, Argument{{}, {dims, value.range}});
  }
  evaluator.emitter->store(parameter, value);
}

void emitInitializer(Evaluator &evaluator, const Module &main) {
  Context &context = evaluator.context;
  Emitter emitter(context, Purpose::Initialize, kInitialize.str(),
                  {"initialize", {&main.file, 0, 0, 1, 1}});
  llvm::SaveAndRestore emitting(evaluator.emitter, &emitter);
  for (const Global *parameter : context.parameters()) {
    // A fault in a library block's initialiser is shown where the user made the instance.
    llvm::SaveAndRestore within(context.frames, parameter->scope->instantiation);
    attempt([&] { initialize(evaluator, *parameter); });
  }
  emitter.finish();
}

void expectTypes(Context &context, llvm::ArrayRef<Slot> slots) {
  for (const Slot &slot : slots)
    if (!slot.type)
      context.fail(Fault::Annotation, slot.name.range,
                   llvm::formatv("'{0}' needs a type, as in {0}: [seq, width]", slot.name.text));
}

mlir::func::FuncOp emitCall(Evaluator &evaluator, Closure closure) {
  Context &context = evaluator.context;
  const Stmt &entry = *closure.declaration;
  expectTypes(context, entry.results);
  if (entry.results.empty())
    context.fail(Fault::Annotation, entry.names[0].range, "an entry needs at least one result");
  Emitter emitter(context, Purpose::Entry, entry.name().str(), entry.names[0]);
  llvm::SaveAndRestore emitting(evaluator.emitter, &emitter);

  llvm::SmallVector<Argument, 4> inputs;
  for (const Slot &slot : entry.arguments)
    inputs.push_back({{}, {addInput(evaluator, slot, *closure.scope), slot.name.range}});
  expectSizedInputs(evaluator, entry.arguments, *closure.scope);
  context.here = entry.range;
  Value returned = evaluator.call({closure, entry.range}, inputs);
  const ListPtr *several = std::get_if<ListPtr>(&returned);
  for (auto [position, slot] : llvm::enumerate(entry.results))
    emitter.addOutput(slot.name,
                      std::get<Tensor>(several ? (*several)->items[position] : returned).value);
  return emitter.finish();
}

mlir::DictionaryAttr emitEntry(Evaluator &evaluator, Closure closure) {
  Context &context = evaluator.context;
  const Stmt &entry = *closure.declaration;
  mlir::func::FuncOp function = emitCall(evaluator, closure);
  mlir::NamedAttrList description;
  description.set("name", function.getSymNameAttr());
  description.set("function", function.getSymNameAttr());

  auto loss =
      llvm::find_if(entry.results, [](const Slot &slot) { return slot.name.text == "loss"; });
  if (loss != entry.results.end()) {
    if (evaluator.annotation(*loss->type, *closure.scope).element != Element::Real)
      context.fail(Fault::Annotation, loss->type->range,
                   "a result named 'loss' is differentiated, so it must be real");
    mlir::func::FuncOp gradient = function.clone();
    gradient.setName(entry.name().str() + ".gradient");
    gradient->setAttr(kDifferentiateAttr, mlir::StringAttr::get(gradient.getContext(), "loss"));
    context.module.push_back(gradient);
    context.claimSymbol(gradient.getName().str(), entry.names[0].range);
    description.set("gradient", gradient.getSymNameAttr());
  }
  return description.getDictionary(function.getContext());
}

std::vector<std::string> findMentioned(const Module &main, const SourceOptions &options) {
  std::vector<std::string> names;
  for (const std::string &word : options.mentioned) {
    auto isNamed = [&](const Stmt *stmt) {
      return (stmt->kind == Stmt::Kind::Task || stmt->kind == Stmt::Kind::Entry) &&
             stmt->name() == word;
    };
    Binding binding = main.scope->bindings.lookup(word);
    const auto *closure = std::get_if<Closure>(&binding.value);
    if (llvm::any_of(main.directives, isNamed) ||
        (closure && closure->scope == main.scope && isNamed(closure->declaration)))
      names.push_back(word);
  }
  return names;
}

void emitDeclarations(Context &context) {
  auto isDifferentiated = [](mlir::Operation &op) { return op.hasAttr(kDifferentiateAttr); };
  if (llvm::any_of(*context.module.getBody(), isDifferentiated))
    for (const Global *parameter : context.parameters())
      context.companion(*parameter, Role::Gradient, "gradient");

  mlir::OpBuilder builder = mlir::OpBuilder::atBlockBegin(context.module.getBody());
  context.dims.emit(builder);
  for (Role role : {Role::Parameter, Role::Memory, Role::Gradient, Role::Optimizer})
    for (const Global &global : context.globals)
      if (global.role == role && !global.name.empty())
        GlobalOp::create(builder, locate(builder.getContext(), global.range), role, global.name,
                         TensorType::get(builder.getF32Type(), global.dims),
                         global.of
                             ? mlir::FlatSymbolRefAttr::get(builder.getContext(), global.of->name)
                             : nullptr);
}

} // namespace

Tensor addInput(Evaluator &evaluator, const Slot &slot, Scope &scope) {
  expectTypes(evaluator.context, slot);
  Annotation type = evaluator.annotation(*slot.type, scope);
  return evaluator.emitter->addInput(slot.name, type.element, type.dims, type.positionsOf);
}

void expectSizedInputs(Evaluator &evaluator, llvm::ArrayRef<Slot> inputs, Scope &scope) {
  for (const Slot &slot : inputs) {
    Annotation type = evaluator.annotation(*slot.type, scope);
    evaluator.emitter->expectSized(
        type.positionsOf ? unite(type.dims, type.positionsOf) : type.dims, type.range);
  }
}

void emitProgram(Evaluator &evaluator, const Module &main, const SourceOptions &options) {
  Context &context = evaluator.context;
  std::vector<std::string> only =
      options.only.empty() ? findMentioned(main, options) : options.only;
  std::vector<mlir::Attribute> entries, tasks;
  std::vector<llvm::StringRef> offered;
  auto isWanted = [&](const Stmt &stmt) {
    offered.push_back(stmt.name());
    if (only.empty() || llvm::is_contained(only, stmt.name()))
      return true;
    context.leftOut.emplace_back(stmt.name());
    return false;
  };
  attempt([&] { emitInitializer(evaluator, main); });
  context.adaptation.begin(options.adapter);
  for (const Binding &binding : llvm::make_second_range(main.scope->bindings))
    if (const auto *closure = std::get_if<Closure>(&binding.value);
        closure && closure->declaration->kind == Stmt::Kind::Entry &&
        closure->declaration->names[0].range.begin == binding.range.begin &&
        closure->scope == main.scope && isWanted(*closure->declaration))
      attempt([&] { entries.push_back(emitEntry(evaluator, *closure)); });
  for (const Stmt *stmt : main.directives)
    if (stmt->kind == Stmt::Kind::Task && isWanted(*stmt))
      attempt([&] { tasks.push_back(emitTask(evaluator, *stmt, *main.scope)); });
  for (const std::string &name : only)
    if (!llvm::is_contained(offered, name) && context.diagnostics.count() == 0)
      throw DefineError(printable("--only: the model has no entry or task named '" + name +
                                  "'; it has " + llvm::join(offered, ", ")));
  mlir::DictionaryAttr adapter;
  attempt([&] { adapter = context.adaptation.finish(); });
  emitDeclarations(context);

  mlir::Builder builder(context.module);
  mlir::NamedAttrList settings, limits, interface;
  for (const auto &[dim, most] : context.limits)
    limits.append(dim, builder.getI64IntegerAttr(most));
  for (const auto &[name, value] : evaluator.settings.values())
    settings.append(name, toAttribute(builder, value));
  interface.set("model", builder.getStringAttr(main.name()));
  interface.set("settings", settings.getDictionary(builder.getContext()));
  if (!limits.empty())
    interface.set("limits", limits.getDictionary(builder.getContext()));
  if (adapter)
    interface.set("adapter", adapter);
  interface.set("initialize", builder.getStringAttr(kInitialize));
  interface.set("entries", builder.getArrayAttr(entries));
  interface.set("tasks", builder.getArrayAttr(tasks));
  context.module->setAttr(kInterfaceAttr, interface.getDictionary(builder.getContext()));
}

} // namespace weft::frontend
