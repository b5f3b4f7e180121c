#include "frontend/check/Program.h"
#include "frontend/emit/Basis.h"
#include "frontend/emit/Elementwise.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {
namespace {

using Kind = Stmt::Kind;

llvm::StringRef partFor(Purpose purpose) {
  if (purpose == Purpose::Train)
    return "gradient";
  return purpose == Purpose::Evaluate ? "evaluate" : "predict";
}

/// A task that says `predict` and nothing of training only predicts.
bool trains(const Stmt &task) {
  bool predicts = false, learns = false;
  for (const Stmt &stmt : task.body)
    stmt.walkScope([&](const Stmt &inner) {
      predicts |= inner.kind == Kind::Predict;
      learns |= llvm::is_contained(
          {Kind::Minimize, Kind::Optimizer, Kind::Report, Kind::Show, Kind::Epochs, Kind::Keep},
          inner.kind);
    });
  return learns || !predicts;
}

/// A task's body runs with dropout for its gradient, without for its evaluation, and once more if
/// it predicts. The run for evaluation also emits the optimiser and describes the task.
class TaskRun : Directives {
public:
  TaskRun(Evaluator &evaluator, const Stmt &task, Purpose purpose)
      : evaluator(evaluator), context(evaluator.context), task(task),
        emitter(context, purpose, symbol(partFor(purpose)), task.names[0]),
        builder(context.module) {}

  mlir::DictionaryAttr run(Scope &file) {
    llvm::SaveAndRestore emitting(evaluator.emitter, &emitter);
    llvm::SaveAndRestore<Directives *> directing(evaluator.directives, this);
    Scope &scope = evaluator.makeScope(Scope::Kind::Code, &file);
    for (const Slot &slot : task.arguments)
      evaluator.bind(scope, slot.name, addInput(evaluator, slot, file), /*fixed=*/false);
    expectSizedInputs(evaluator, task.arguments, file);
    evaluator.execute(task.body, scope);
    if (evaluating())
      for (mlir::Value field : labels)
        exposeGuess(field);
    mlir::func::FuncOp function = emitter.finish();
    if (evaluating())
      markReportsOfSets(function);
    if (emitter.purpose == Purpose::Train)
      function->setAttr(kDifferentiateAttr, builder.getStringAttr("loss"));
    // After an error, a missing part may be only its consequence.
    if (context.diagnostics.count() == 0)
      checkParts(function);
    description.set("name", builder.getStringAttr(task.name()));
    if (trains(task))
      for (llvm::StringRef part : {"gradient", "accumulate", "update", "evaluate"})
        description.set(part, builder.getStringAttr(symbol(part)));
    if (said.contains(Kind::Predict))
      description.set("predict", builder.getStringAttr(symbol("predict")));
    if (!said.contains(Kind::Batch))
      description.set("batch", builder.getI64IntegerAttr(1));
    if (!emitter.metrics.empty())
      description.set("metrics", emitter.metrics.getDictionary(builder.getContext()));
    description.set("carry_memory", builder.getBoolAttr(said.contains(Kind::Carry)));
    description.set("stages", builder.getArrayAttr(stages));
    return description.getDictionary(builder.getContext());
  }

private:
  std::string symbol(llvm::StringRef part) const { return (task.name() + "." + part).str(); }
  bool evaluating() const { return emitter.purpose == Purpose::Evaluate; }

  void checkParts(mlir::func::FuncOp function) {
    expectPart(!stages.empty() || !task.arguments.empty(),
               "a data stage, such as text(...), or inputs after its name, such as (x: [width])");
    if (said.contains(Kind::Until) && stages.empty())
      context.fail(Fault::Task, said.at(Kind::Until),
                   "only a task that reads prompts or blanks can run a decode loop");
    expectWith(Kind::Again, Kind::Until, "'until', which says when the decode loop ends");
    expectWith(Kind::Until, Kind::Predict, "'predict', which says what each decode step gives");
    expectWith(Kind::Patience, Kind::Keep, "'keep', which says what should improve");
    expectWith(Kind::Plateaus, Kind::Patience, "'patience', which says what a plateau is");
    if (!trains(task))
      return;
    expectPart(said.contains(Kind::Minimize), "'minimize' and its loss");
    expectPart(said.contains(Kind::Optimizer), "an 'optimizer'");
    if (said.contains(Kind::Until))
      context.fail(Fault::Task, said.at(Kind::Until),
                   "only a task that does not train can run a decode loop");
    if (!context.recipe.frozen.empty())
      expectPart(!context.recipe.trained.empty(),
                 "a parameter that its loss reaches and that is not frozen");
    if (kept && evaluating())
      describeKept(function);
  }

  void expectPart(bool present, llvm::StringRef what) {
    if (!present)
      context.fail(Fault::Task, task.names[0].range, "this task needs " + what);
  }

  void expectWith(Kind statement, Kind needed, llvm::StringRef what) {
    if (said.contains(statement) && !said.contains(needed))
      context.fail(Fault::Task, said.at(statement),
                   "'" + said.at(statement).text() + "' needs " + what);
  }

  void execute(const Stmt &stmt, Scope &scope) override {
    if (auto [first, isNew] = said.try_emplace(stmt.kind, stmt.range);
        !isNew && stmt.kind != Kind::Predict && stmt.kind != Kind::Again)
      context.fail(Fault::Task, stmt.range, "a task says '" + stmt.range.text() + "' only once",
                   {{first->second, "it is first said here"}});
    bool predicting = emitter.purpose == Purpose::Predict;
    if (stmt.kind == Kind::Minimize && !predicting)
      minimize(evaluator.evaluate(stmt.values[0], scope));
    else if (llvm::is_contained({Kind::Batch, Kind::Epochs, Kind::Patience, Kind::Plateaus},
                                stmt.kind))
      describeCount(stmt.range.text(), evaluator.evaluate(stmt.values[0], scope));
    else if (stmt.kind == Kind::Keep)
      kept = &stmt;
    else if (stmt.kind == Kind::Predict && predicting)
      predict(stmt.values[0], scope);
    else if (stmt.kind == Kind::Again && predicting)
      again(stmt.values[0], scope);
    else if (stmt.kind == Kind::Until && predicting)
      until(evaluator.evaluate(stmt.values[0], scope));
    else if (stmt.kind == Kind::Optimizer && evaluating())
      emitUpdate(stmt.values[0], scope);
    else if (stmt.kind == Kind::Show && evaluating())
      show(stmt, scope);
  }

  void describeCount(llvm::StringRef key, const Operand &count) {
    description.set(key, builder.getI64IntegerAttr(context.expectCount(count, 1)));
  }

  void describeKept(mlir::func::FuncOp evaluation) {
    const Expr &metric = kept->values[1];
    std::vector<llvm::StringRef> outputs;
    for (unsigned result : llvm::seq(evaluation.getNumResults()))
      outputs.push_back(evaluation.getResultAttrOfType<mlir::StringAttr>(result, kNameAttr));
    if (!llvm::is_contained(outputs, metric.text))
      context.fail(Fault::Task, metric.range,
                   "this task has no report named '" + metric.text + "'" +
                       suggest(metric.text, outputs));
    mlir::NamedAttrList keep;
    keep.set("metric", builder.getStringAttr(metric.text));
    keep.set("highest", builder.getBoolAttr(kept->values[0].text == "highest"));
    description.set("keep", keep.getDictionary(builder.getContext()));
  }

  void predict(const Expr &labelled, Scope &scope) {
    const Expr &label = labelled.operands[0];
    Term term = emitter.read(evaluator.evaluate(labelled.operands[1], scope));
    mlir::Value value = emitter.materialize(term, term.element);
    emitter.addOutput({label.text, label.range}, value, rangeOfPrediction(term));
    if (mlir::Value basis = emitBasis(emitter, value, label.range))
      emitter.addOutput({builder.getStringAttr(label.text + ".basis"), label.range}, basis);
  }

  /// Shows the runtime what the labels are compared with, so that it can make an unseen one wrong.
  void exposeGuess(mlir::Value field) {
    for (mlir::Operation *user : field.getUsers()) {
      if (!llvm::isa<MapOp>(user) || user->getNumOperands() != 2 ||
          elementOf(typeOf(user->getResult(0)).getElementType()) != Element::Bool)
        continue;
      mlir::Value other = user->getOperand(user->getOperand(0) == field ? 1 : 0);
      if (!emitter.inputName({Tensor{other}, context.here}) && other.getType() == field.getType()) {
        Range range = task.names[0].range;
        llvm::StringRef name = emitter.inputName({Tensor{field}, range});
        emitter.addOutput({builder.getStringAttr(name + ".guess"), range}, other);
        return;
      }
    }
  }

  /// A truth value that follows from a set of labels is false if training never saw one of those.
  void markReportsOfSets(mlir::func::FuncOp function) {
    auto isBool = [](mlir::Value value) { return typeOf(value).getElementType().isInteger(1); };
    llvm::DenseSet<mlir::Value> ofSets;
    for (mlir::Value input : function.getArguments())
      if (isBool(input) && dimsOf(input).size() == 1 && dimsOf(input)[0].isLearned())
        ofSets.insert(input);
    for (mlir::Operation &op : function.front())
      if (llvm::any_of(op.getOperands(), [&](mlir::Value input) { return ofSets.contains(input); }))
        ofSets.insert_range(op.getResults());
    for (auto [index, result] : llvm::enumerate(function.front().getTerminator()->getOperands()))
      if (ofSets.contains(result) && isBool(result) && dimsOf(result).empty())
        emitter.metrics.set(function.getResultAttrOfType<mlir::StringAttr>(index, kNameAttr),
                            builder.getStringAttr("set_match"));
  }

  /// The bounds of a fixed dimension do not name it, so tokens are told by having just its range.
  DimAttr rangeOfPrediction(const Term &term) const {
    if (DimAttr range = emitter.rangeOf(term); range || term.element != Element::Int)
      return range;
    for (DimAttr vocab : vocabularies)
      if (term.bounds.atLeast(0) != Proof::None &&
          term.bounds.atMost(vocab.getSize() - 1) != Proof::None &&
          term.bounds.atMost(vocab.getSize() - 2) == Proof::None)
        return vocab;
    return nullptr;
  }

  void again(const Expr &labelled, Scope &scope) {
    const Expr &label = labelled.operands[0];
    auto field = fieldTypes.find(label.text);
    if (field == fieldTypes.end())
      context.fail(Fault::Task, label.range,
                   "no stage above has a result named '" + label.text + "'");
    Operand value = evaluator.evaluate(labelled.operands[1], scope);
    Term term = emitter.read(value);
    llvm::ArrayRef<DimAttr> wanted = field->second.getDims();
    bool takesAnyLength = wanted.size() == 1 && wanted[0].isPerExample();
    if (takesAnyLength ? term.dims().size() > 1 : !weft::includes(wanted, term.dims()))
      context.mismatch(value, takesAnyLength ? "one element or a sequence"
                                             : "a tensor over " + spell(wanted));
    emitter.addNextInput({label.text, label.range},
                         emitter.materialize(term, elementOf(field->second.getElementType()),
                                             takesAnyLength ? term.dims() : wanted));
  }

  void until(const Operand &condition) {
    Term term = readCondition(emitter, condition);
    if (!term.dims().empty())
      context.mismatch(condition, "one truth value");
    emitter.addLoopEnd(emitter.materialize(term, Element::Bool), condition.range);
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
    emitAccumulation(optimizer.range);
  }

  /// Adds the gradients of a batch's earlier micro-batches to those of the last.
  void emitAccumulation(Range range) {
    Emitter adder(context, Purpose::Update, symbol("accumulate"), {"accumulate", range});
    for (const Global *parameter : context.recipe.trained) {
      Global *latest = context.companion(*parameter, Role::Gradient, "gradient");
      Global *earlier = context.companion(*parameter, Role::Optimizer, "earlier");
      adder.store(*latest, {apply(adder, "+", {{latest, range}, {earlier, range}}), range});
    }
    adder.finish();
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
    if (argument.as<ListPtr>())
      return builder.getStringAttr(spell(context.expectDims(argument)));
    if (std::optional<Setting> constant = toSetting(argument.value))
      return toAttribute(builder, *constant);
    return builder.getDictionaryAttr(builder.getNamedAttr("field", expectField(argument)));
  }

  /// `dim seq, vocab = learned` makes both learned, which is easily missed.
  void expectNotLearned(const Stmt &stage, const Slot &result, mlir::Value field) {
    for (DimAttr dim : dimsOf(field))
      if (dim.isLearned() && typeOf(field).getElementType().isInteger(32))
        context.fail(Fault::Task, context.dims[dim].name.range,
                     llvm::formatv("'{0}' is learned, but each example gives it a size of its own; "
                                   "declare it alone, as 'dim {0}'",
                                   context.dims[dim].name.text),
                     {{context.here, llvm::formatv("the '{0}' of '{1}' run over it",
                                                   result.name.text, stage.name())
                                         .str()}});
  }

  /// The second result named `tokens` is the input `tokens_2`.
  llvm::StringRef freshName(llvm::StringRef name) {
    std::string fresh = name.str();
    for (int count = 2; fieldTypes.contains(fresh); ++count)
      fresh = name.str() + "_" + std::to_string(count);
    return builder.getStringAttr(fresh);
  }

  std::optional<Value> callStage(const Stmt &stage, Scope &scope) override {
    if (!task.arguments.empty())
      context.fail(Fault::Task, context.here,
                   "a task takes its data from inputs or from stages, not both",
                   {{task.arguments[0].name.range, "it has an input here"}});
    mlir::NamedAttrList arguments;
    for (const Slot &slot : stage.arguments)
      arguments.set(slot.name.text,
                    describeArgument({scope.bindings[slot.name.text].value, context.here}));
    List fields;
    std::vector<llvm::StringRef> inputs;
    for (const Slot &slot : stage.results) {
      Slot input = slot;
      input.name.text = inputs.emplace_back(freshName(slot.name.text));
      Tensor field = addInput(evaluator, input, scope);
      fieldTypes[input.name.text] = typeOf(field.value);
      fields.names.push_back(slot.name.text);
      fields.items.emplace_back(field);
      expectNotLearned(stage, slot, field.value);
      DimAttr range = evaluator.annotation(*slot.type, scope).positionsOf;
      if (range && range.isLearned() && llvm::is_contained({"label", "tags"}, slot.name.text))
        labels.push_back(field.value);
      if (range && range.isStatic() && slot.name.text == "tokens")
        vocabularies.push_back(range);
    }
    mlir::NamedAttrList call;
    call.set("stage", builder.getStringAttr(stage.name()));
    call.set("arguments", arguments.getDictionary(builder.getContext()));
    call.set("results", builder.getStrArrayAttr(inputs));
    stages.push_back(call.getDictionary(builder.getContext()));
    return makeResults(std::move(fields));
  }

  Evaluator &evaluator;
  Context &context;
  const Stmt &task;
  Emitter emitter;
  mlir::Builder builder;
  std::map<Kind, Range> said;
  const Stmt *kept = nullptr;
  /// The results of stages that hold labels, and the fixed dimensions of those that hold tokens.
  std::vector<mlir::Value> labels;
  Dims vocabularies;
  std::vector<mlir::Attribute> stages;
  llvm::StringMap<TensorType> fieldTypes;
  mlir::NamedAttrList description;
};

} // namespace

mlir::DictionaryAttr emitTask(Evaluator &evaluator, const Stmt &task, Scope &file) {
  Context &context = evaluator.context;
  context.recipe = Recipe();
  mlir::NamedAttrList description;
  if (trains(task)) {
    mlir::DictionaryAttr training = TaskRun(evaluator, task, Purpose::Train).run(file);
    description = TaskRun(evaluator, task, Purpose::Evaluate).run(file);
    if (training.get("stages") != description.get("stages") && context.diagnostics.count() == 0)
      context.fail(Fault::Task, task.names[0].range,
                   "the data stages of a task cannot depend on 'training'");
    if (description.get("predict"))
      TaskRun(evaluator, task, Purpose::Predict).run(file);
  } else {
    description = TaskRun(evaluator, task, Purpose::Predict).run(file);
  }
  mlir::MLIRContext *mlirContext = context.module.getContext();
  if (context.adaptation.coversTask())
    description.set("adapts", mlir::BoolAttr::get(mlirContext, true));
  if (!context.recipe.options.empty())
    description.set("options", context.recipe.options.getDictionary(mlirContext));
  return description.getDictionary(mlirContext);
}

} // namespace weft::frontend
