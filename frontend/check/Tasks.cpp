#include "frontend/check/Program.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {
namespace {

using Kind = Stmt::Kind;

/// A task's body runs twice: with dropout for its gradient, and without for its evaluation. The
/// second run also emits the optimiser and describes the task.
class TaskRun : Directives {
public:
  TaskRun(Evaluator &evaluator, const Stmt &task, Purpose purpose)
      : evaluator(evaluator), context(evaluator.context), task(task),
        emitter(context, purpose, symbol(purpose == Purpose::Train ? "gradient" : "evaluate"),
                task.names[0]),
        builder(context.module) {}

  mlir::DictionaryAttr run(Scope &file) {
    llvm::SaveAndRestore emitting(evaluator.emitter, &emitter);
    llvm::SaveAndRestore<Directives *> directing(evaluator.directives, this);
    evaluator.execute(task.body, evaluator.makeScope(Scope::Kind::Code, &file));
    mlir::func::FuncOp function = emitter.finish();
    if (!evaluating())
      function->setAttr(kDifferentiateAttr, builder.getStringAttr("loss"));
    // After an error, a missing part may be only its consequence.
    if (context.diagnostics.count() == 0) {
      expectPart(!stages.empty(), "a data stage, such as text(...)");
      expectPart(said.contains(Kind::Minimize), "'minimize' and its loss");
      expectPart(said.contains(Kind::Optimizer), "an 'optimizer'");
    }
    description.set("name", builder.getStringAttr(task.name()));
    for (llvm::StringRef part : {"gradient", "update", "evaluate"})
      description.set(part, builder.getStringAttr(symbol(part)));
    description.set("batch", builder.getI64IntegerAttr(batch));
    description.set("carry_memory", builder.getBoolAttr(said.contains(Kind::Carry)));
    description.set("stages", builder.getArrayAttr(stages));
    return description.getDictionary(builder.getContext());
  }

private:
  std::string symbol(llvm::StringRef part) const { return (task.name() + "." + part).str(); }
  bool evaluating() const { return emitter.purpose == Purpose::Evaluate; }

  void expectPart(bool present, llvm::StringRef what) {
    if (!present)
      context.fail(Fault::Task, task.names[0].range, "this task needs " + what);
  }

  void execute(const Stmt &stmt, Scope &scope) override {
    if (auto [first, isNew] = said.try_emplace(stmt.kind, stmt.range); !isNew)
      context.fail(Fault::Task, stmt.range, "a task says '" + stmt.range.text() + "' only once",
                   {{first->second, "it is first said here"}});
    if (stmt.kind == Kind::Minimize)
      minimize(evaluator.evaluate(stmt.values[0], scope));
    else if (stmt.kind == Kind::Batch)
      batch = context.expectCount(evaluator.evaluate(stmt.values[0], scope), 1);
    else if (stmt.kind == Kind::Optimizer && evaluating())
      emitUpdate(stmt.values[0], scope);
    else if (stmt.kind == Kind::Show && evaluating())
      show(stmt, scope);
  }

  void minimize(const Operand &loss) {
    Term term = emitter.read(loss);
    if (!term.tensor || term.element != Element::Real)
      context.mismatch(loss, "a real tensor to minimise");
    emitter.addOutput({"loss", loss.range}, term.tensor);
  }

  void emitUpdate(const Expr &optimizer, Scope &scope) {
    if (optimizer.kind != Expr::Kind::Call)
      context.fail(Fault::Task, optimizer.range, "expected a call, such as adamw(rate: 1e-3)");
    llvm::SaveAndRestore stage(context.stage);
    llvm::SaveAndRestore site(context.site);
    Emitter update(context, Purpose::Update, symbol("update"), {"optimizer", optimizer.range});
    llvm::SaveAndRestore emitting(evaluator.emitter, &update);
    llvm::SaveAndRestore<Directives *> directing(evaluator.directives, nullptr);
    evaluator.perform(optimizer, scope);
    update.finish();
  }

  mlir::StringAttr expectField(const Operand &operand) {
    mlir::StringAttr name = emitter.inputName(operand);
    if (!name)
      context.mismatch(operand, "a result of a data stage, unchanged");
    return name;
  }

  void show(const Stmt &stmt, Scope &scope) {
    constexpr llvm::StringLiteral kGuess = "show.guess";
    mlir::NamedAttrList shown;
    Term guess = emitter.read(evaluator.evaluate(stmt.values[0], scope));
    Operand field;
    for (auto [key, expr] : llvm::zip(std::array{"text", "at"}, llvm::drop_begin(stmt.values))) {
      field = evaluator.evaluate(expr, scope);
      shown.set(key, expectField(field));
    }
    llvm::ArrayRef<DimAttr> dims = emitter.read(field).dims();
    if (guess.dims() != dims || dims.size() != 1)
      context.fail(Fault::Task, guess.range,
                   llvm::formatv("expected a guess for each element of '{0}', along one dimension, "
                                 "but this runs over {1}",
                                 field.range.text(), spell(guess.dims())));
    emitter.addOutput({kGuess, guess.range}, emitter.materialize(guess, Element::Int));
    shown.set("guess", builder.getStringAttr(kGuess));
    description.set("show", shown.getDictionary(builder.getContext()));
  }

  mlir::Attribute describeArgument(const Operand &argument) {
    if (const auto *dim = argument.as<DimAttr>())
      return *dim;
    if (std::optional<Setting> constant = toSetting(argument.value))
      return toAttribute(builder, *constant);
    return builder.getDictionaryAttr(builder.getNamedAttr("field", expectField(argument)));
  }

  std::optional<Value> callStage(const Stmt &stage, Scope &scope) override {
    mlir::NamedAttrList arguments;
    for (const Slot &slot : stage.arguments)
      arguments.set(slot.name.text,
                    describeArgument({scope.bindings[slot.name.text].value, context.here}));
    List fields;
    for (const Slot &slot : stage.results) {
      fields.names.push_back(slot.name.text);
      fields.items.emplace_back(addInput(evaluator, slot, scope));
    }
    mlir::NamedAttrList call;
    call.set("stage", builder.getStringAttr(stage.name()));
    call.set("arguments", arguments.getDictionary(builder.getContext()));
    call.set("results", builder.getStrArrayAttr(fields.names));
    stages.push_back(call.getDictionary(builder.getContext()));
    return makeResults(std::move(fields));
  }

  Evaluator &evaluator;
  Context &context;
  const Stmt &task;
  Emitter emitter;
  mlir::Builder builder;
  std::map<Kind, Range> said;
  int64_t batch = 1;
  std::vector<mlir::Attribute> stages;
  mlir::NamedAttrList description;
};

} // namespace

mlir::DictionaryAttr emitTask(Evaluator &evaluator, const Stmt &task, Scope &file) {
  mlir::DictionaryAttr training = TaskRun(evaluator, task, Purpose::Train).run(file);
  mlir::DictionaryAttr description = TaskRun(evaluator, task, Purpose::Evaluate).run(file);
  if (training.get("stages") != description.get("stages") &&
      evaluator.context.diagnostics.count() == 0)
    evaluator.context.fail(Fault::Task, task.names[0].range,
                           "the data stages of a task cannot depend on 'training'");
  return description;
}

} // namespace weft::frontend
