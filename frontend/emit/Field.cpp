#include "frontend/emit/Field.h"

#include "dialect/Transforms/MeanField/Independence.h"
#include "frontend/emit/Builtin.h"
#include "frontend/emit/Elementwise.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {
namespace {

void expectWithin(Context &context, const Term &term, llvm::ArrayRef<DimAttr> dims,
                  const llvm::Twine &whose, const Notes &notes = {}) {
  if (!weft::includes(dims, term.dims()))
    context.fail(Fault::MeanField, term.range,
                 llvm::formatv("this runs over {0}, which is not among {1}, {2}",
                               spell(subtract(term.dims(), dims).front()), whose.str(),
                               spell(dims)),
                 notes);
}

/// Null if `where` was left out.
mlir::Value readMask(Emitter &emitter, const Operand &where, llvm::ArrayRef<DimAttr> dims,
                     const llvm::Twine &whose) {
  if (!where.isGiven())
    return nullptr;
  Term mask = readCondition(emitter, where);
  expectWithin(emitter.context, mask, dims, whose);
  return emitter.materialize(mask, Element::Bool);
}

mlir::Value readShaped(Emitter &emitter, const Variable &variable, const Operand &operand) {
  // This fails if the variable belongs to another function.
  emitter.read({Tensor{variable.belief}, operand.range});
  Term term = emitter.read(operand);
  expectWithin(emitter.context, term, variable.dims, "the dimensions of the variable",
               {{variable.range, "it is declared here"}});
  return emitter.materialize(term, Element::Real, variable.dims);
}

mlir::Value softmaxOf(Emitter &emitter, const Variable &variable, mlir::Value logits) {
  return emitter.create<SoftmaxOp>(logits.getType(), logits, variable.values(), variable.allowed);
}

VariableOp presentOf(Emitter &emitter, Variable &variable) {
  if (!variable.present)
    variable.present =
        emitter.create<VariableOp>(variable.belief.getType(), variable.name, variable.belief,
                                   variable.values(), variable.allowed);
  return variable.present;
}

/// The same views, of another belief.
mlir::Value repeatViews(Emitter &emitter, mlir::Value use, mlir::Value variable) {
  mlir::Operation *view = use.getDefiningOp();
  if (llvm::isa<VariableOp>(view))
    return variable;
  mlir::Value source = repeatViews(emitter, view->getOperand(0), variable);
  emitter.context.spend(1);
  mlir::Operation *copy = emitter.builder.clone(*view);
  copy->setOperand(0, source);
  return copy->getResult(0);
}

Value add(Emitter &emitter, Value total, mlir::Value term) {
  Range here = emitter.context.here;
  return apply(emitter, "+", {{std::move(total), here}, {Tensor{term}, here}});
}

Tensor asTensor(Emitter &emitter, Value value) {
  return {
      emitter.materialize(emitter.read({std::move(value), emitter.context.here}), Element::Real)};
}

Field &fieldOf(const Call &call) {
  const auto *instance = call[0].as<Instance>();
  if (call[0].isGiven() && (!instance || !instance->members->field))
    call.context.mismatch(call[0], "the result of a mean_field block");
  Field *field = instance ? instance->members->field : call.context.field;
  if (!field)
    call.fail(Fault::Misplaced, "outside a mean_field block, '" + call.name +
                                    "' needs the block's result as its argument");
  return *field;
}

Value message(const Call &call) {
  Variable &variable = call.context.expectVariable(call[0]);
  return variable.field->message(call.emitter, variable);
}

Value expectedScore(const Call &call) { return fieldOf(call).expectedScore(call.emitter); }
Value freeEnergy(const Call &call) { return fieldOf(call).freeEnergy(call.emitter); }

} // namespace

Variable *Field::addVariable(Emitter &emitter, Name name, const Dims &sites, const Operand &values,
                             const Operand &allowed) {
  Context &context = emitter.context;
  DimAttr over = context.expectDim(values);
  Dims dims = unite(defaultLayout(sites), over);
  if (dims.size() == sites.size())
    context.fail(Fault::RepeatedDimension, values.range,
                 llvm::formatv("{0} already says where the variables are; let them range over {1}",
                               spell(over), spell(withCopy(over, copyOf(over) + 1))));
  Variable variable{this, context.nameVariable(name.text), name.range, dims, {}, {}, {}, {}};
  variable.allowed = readMask(emitter, allowed, dims, "the dimensions of the variable");
  variable.logits = emitter.materialize(emitter.read({0.0, name.range}), Element::Real, dims);
  variable.belief = softmaxOf(emitter, variable, variable.logits);
  return &variables.emplace_back(std::move(variable));
}

mlir::Value Field::use(Emitter &emitter, Variable &variable, Range range) const {
  if (!isStatingFactor)
    emitter.context.fail(Fault::MeanField, range,
                         "a random variable stands only in a factor of its own mean_field block; "
                         "elsewhere, read its '.belief' or its '.logits'",
                         {{variable.range, "it is declared here"}});
  return presentOf(emitter, variable);
}

void Field::expectOnlyViews(Context &context, mlir::Value use, const Variable &variable) const {
  for (mlir::OpOperand &operand : use.getUses()) {
    mlir::Operation *user = operand.getOwner();
    if (llvm::isa<GatherOp, RenameOp>(user))
      expectOnlyViews(context, user->getResult(0), variable);
    else if (!llvm::isa<FactorOp, MessageOp>(user))
      context.fail(Fault::MeanField, context.here,
                   "a factor may only index its variables and multiply them, since its expected "
                   "score must be linear in each; state a sum as several factors",
                   {{variable.range, "this variable is used in another way"}});
  }
}

void Field::addFactor(Emitter &emitter, llvm::function_ref<std::vector<Operand>()> evaluateTerms,
                      const Operand &where) {
  Context &context = emitter.context;
  // Fresh ops have no users but those of this statement, which are checked below.
  for (Variable &variable : variables)
    variable.present = nullptr;
  llvm::SaveAndRestore stating(isStatingFactor, true);
  std::vector<Operand> operands = evaluateTerms();
  Factor factor;
  factor.range = context.inUsersText(context.here);
  llvm::SmallVector<mlir::Value> terms;
  for (const Operand &operand : operands) {
    VariableOp used = variableUsedBy(
        terms.emplace_back(emitter.materialize(emitter.read(operand), Element::Real)));
    auto found = llvm::find_if(variables,
                               [&](const Variable &each) { return used && each.present == used; });
    factor.variables.push_back(found == variables.end() ? nullptr : &*found);
  }
  for (Variable &variable : variables)
    if (variable.present)
      expectOnlyViews(context, variable.present, variable);
  if (llvm::all_of(factor.variables, std::logical_not()))
    context.fail(Fault::MeanField, context.here,
                 "this factor has no variable; name one itself, not its belief or its logits");

  mlir::Value mask = readMask(emitter, where, alignedDims(terms), "the dimensions of the factor");
  factor.op = emitter.create<FactorOp>(emitter.tensorType(Element::Real, {}), terms, mask);
  if (auto repeated = meanfield::findRepeatedUse(factor.op))
    context.fail(Fault::MeanField, operands[repeated->second].range,
                 "this factor may use one variable twice at the same index, but mean field "
                 "multiplies beliefs as if they were independent; keep the indices apart, as "
                 "'where seq != seq'' does",
                 {{operands[repeated->first].range, "this is the other use"}});
  factors.push_back(std::move(factor));
}

mlir::Value Field::restate(Emitter &emitter, const Factor &factor) {
  FactorOp first = factor.op;
  llvm::SmallVector<mlir::Value> terms(first.getTerms());
  for (auto [term, variable] : llvm::zip_equal(terms, factor.variables))
    if (variable)
      term = repeatViews(emitter, term, presentOf(emitter, *variable));
  auto again = emitter.create<FactorOp>(first.getType(), terms, first.getPresent());
  again->setLoc(first.getLoc());
  return again;
}

void Field::expectOwnLoop(Emitter &emitter) const {
  if (emitter.loopDepth() > loopDepth)
    emitter.context.fail(
        Fault::Loop, emitter.context.here,
        "a loop over a dimension cannot change the mean_field block that it is in; "
        "'repeat' can, and a whole block can stand in the loop");
}

Tensor Field::message(Emitter &emitter, Variable &variable) {
  return {sumMessages(emitter, variable, /*onlyUnary=*/false)};
}

mlir::Value Field::unaryScores(Emitter &emitter, Variable &variable) {
  return sumMessages(emitter, variable, /*onlyUnary=*/true);
}

mlir::Value Field::sumMessages(Emitter &emitter, Variable &variable, bool onlyUnary) {
  mlir::Value zero = readShaped(emitter, variable, {0.0, emitter.context.here});
  llvm::SmallVector<mlir::Value> scores;
  for (const Factor &factor : factors)
    if (llvm::is_contained(factor.variables, &variable) && (!onlyUnary || factor.countUses() == 1))
      scores.push_back(restate(emitter, factor));
  if (scores.empty())
    return zero;
  return emitter.create<MessageOp>(zero.getType(), presentOf(emitter, variable), scores);
}

Tensor Field::expectedScore(Emitter &emitter) {
  Value total = 0.0;
  for (const Factor &factor : factors)
    total = add(emitter, total, restate(emitter, factor));
  return asTensor(emitter, total);
}

Tensor Field::freeEnergy(Emitter &emitter) {
  Range here = emitter.context.here;
  Value total = apply(emitter, "-", Operand{expectedScore(emitter), here});
  for (Variable &variable : variables) {
    Operand belief{Tensor{presentOf(emitter, variable)}, here};
    // The floor makes 0 log 0 come out as 0, with a finite gradient.
    Operand logarithm{
        apply(emitter, "log", Operand{apply(emitter, "maximum", {belief, {1e-30, here}}), here}),
        here};
    Term terms = emitter.read({apply(emitter, "*", {belief, logarithm}), here});
    total = add(emitter, total,
                emitter.create<ReduceOp>(emitter.tensorType(Element::Real, {}), Reduction::Sum,
                                         terms.tensor));
  }
  return asTensor(emitter, total);
}

void setLogits(Emitter &emitter, Variable &variable, const Operand &logits, const Operand &where) {
  variable.field->expectOwnLoop(emitter);
  mlir::Value scores = readShaped(emitter, variable, logits);
  mlir::Value belief = softmaxOf(emitter, variable, scores);
  if (mlir::Value chosen = readMask(emitter, where, llvm::ArrayRef(variable.dims).drop_back(),
                                    "the sites of the variable")) {
    scores =
        select(emitter, emitter.read(chosen), emitter.read(scores), emitter.read(variable.logits))
            .value;
    belief =
        select(emitter, emitter.read(chosen), emitter.read(belief), emitter.read(variable.belief))
            .value;
  }
  variable.logits = scores;
  variable.belief = belief;
  variable.present = nullptr;
}

void setBelief(Emitter &emitter, Variable &variable, const Operand &belief) {
  variable.field->expectOwnLoop(emitter);
  variable.belief = readShaped(emitter, variable, belief);
  variable.present = nullptr;
}

std::vector<Builtin> fieldBuiltins() {
  return {
      {"message", {"variable"}, message},
      {"expected_score", {"field?"}, expectedScore},
      {"free_energy", {"field?"}, freeEnergy},
  };
}

} // namespace weft::frontend
