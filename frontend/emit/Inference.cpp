// Belief propagation, and the tables of a chain, from the factors of a mean_field block.

#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SourceNames.h"
#include "frontend/emit/Builtin.h"
#include "frontend/emit/FactorTable.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

namespace weft::frontend {

namespace {

/// The score of a value that is not allowed. Minus infinity less itself would be NaN.
constexpr double kImpossible = -1e30;

using Scalars = mlir::ValueRange;

mlir::Value withoutImpossible(TensorBuilder &t, const Variable &variable, mlir::Value scores) {
  if (!variable.allowed)
    return scores;
  return t.map({scores, variable.allowed}, [](ScalarBuilder s, Scalars x) {
    return s.select(x[1], x[0], s.real(kImpossible));
  });
}

mlir::Value minus(TensorBuilder &t, mlir::Value a, mlir::Value b) {
  return t.map({a, b}, [](ScalarBuilder s, Scalars x) { return s.sub(x[0], x[1]); });
}

/// One round, in which every instance of a factor sends a message to each of its variables.
/// Messages are logarithms.
class Propagation {
public:
  Propagation(Emitter &emitter, Field &field, bool takesMaxima)
      : emitter(emitter), field(field), takesMaxima(takesMaxima),
        t(emitter.builder, emitter.create<ConstantOp>(emitter.tensorType(Element::Real, {}),
                                                      emitter.builder.getF32FloatAttr(0))) {
    for (Factor &factor : field.factors)
      if (factor.countUses() > 1)
        tables.emplace_back(&factor, FactorTable(emitter, t, factor, /*allValues=*/false));
  }

  void run(double damping) {
    gatherLogits();
    for (auto &[factor, table] : tables) {
      std::vector<mlir::Value> cavities, messages;
      factor->messages.resize(table.uses.size());
      for (auto [use, message] : llvm::zip_equal(table.uses, factor->messages))
        cavities.push_back(cavityOf(table, use, message));
      for (auto [index, old] : llvm::enumerate(factor->messages))
        old = damp(old, send(table, index, cavities), damping);
    }
    gatherLogits();
    for (Variable &variable : field.variables)
      setLogits(emitter, variable, {Tensor{logits[&variable]}, emitter.context.here}, {});
  }

private:
  /// Adds up probabilities, or takes the largest.
  mlir::Value join(mlir::Value scores, llvm::ArrayRef<DimAttr> kept) {
    if (takesMaxima)
      return t.reduce(Reduction::Max, scores, kept);
    return t.create<LogSumExpOp>(typeOf(scores).withDims(kept), scores, nullptr);
  }

  void gatherLogits() {
    for (Variable &variable : field.variables)
      logits[&variable] = field.unaryScores(emitter, variable);
    for (auto &[factor, table] : tables)
      for (auto [use, message] : llvm::zip(table.uses, factor->messages)) {
        mlir::Value arrived = sumAtSites(t, use, message, table.instance,
                                         use.asksForOneValue ? Dims() : Dims{use.states});
        if (!use.asksForOneValue)
          arrived = renamed(t, arrived, use.states, use.variable->values());
        logits[use.variable] = t.add(use.variable->dims, {logits[use.variable], arrived});
      }
  }

  /// For each value, all the others joined. Taking the best from the total would lose the rest.
  mlir::Value othersThan(mlir::Value scores) {
    llvm::ArrayRef<DimAttr> dims = dimsOf(scores), sites = dims.drop_back();
    mlir::Value values = t.iota(dims.back());
    mlir::Value best =
        t.reduce(Reduction::Max,
                 t.map(dims, {scores, t.reduce(Reduction::Max, scores, sites), values},
                       [](ScalarBuilder s, Scalars x) {
                         return s.select(s.equal(x[0], x[1]), x[2], s.integer(0));
                       }),
                 sites);
    mlir::Value rest = join(t.map(dims, {scores, values, best},
                                  [](ScalarBuilder s, Scalars x) {
                                    return s.select(s.equal(x[1], x[2]), s.real(kImpossible), x[0]);
                                  }),
                            sites);
    return t.map(dims, {scores, join(scores, sites), rest, values, best},
                 [&](ScalarBuilder s, Scalars x) {
                   mlir::Value others = x[1];
                   if (!takesMaxima) {
                     // Only the best can have more than half.
                     mlir::Value share = s.create<mlir::arith::MinimumFOp>(
                         s.create<mlir::math::ExpOp>(s.sub(x[0], x[1])), s.real(0.75));
                     others = s.add(others, s.create<mlir::math::LogOp>(s.sub(s.real(1), share)));
                   }
                   return s.select(s.equal(x[3], x[4]), x[2], others);
                 });
  }

  mlir::Value atInstances(const FactorTable::Use &use, mlir::Value scores) {
    auto [moved, indices] = use.moved();
    if (moved.empty())
      return scores;
    Dims dims = defaultLayout(unite(alignedDims(indices), subtract(dimsOf(scores), moved)));
    return t.create<GatherOp>(typeOf(scores).withDims(dims), scores,
                              toArray(scores.getContext(), moved), indices, /*or_zero=*/true);
  }

  /// What a variable believes of its states, but for what this instance has told it.
  mlir::Value cavityOf(const FactorTable &table, const FactorTable::Use &use, mlir::Value message) {
    mlir::Value scores = withoutImpossible(t, *use.variable, logits[use.variable]);
    mlir::Value own = atInstances(
        use, use.asksForOneValue ? scores : renamed(t, scores, use.variable->values(), use.states));
    own = message ? minus(t, own, message) : own;
    if (use.asksForOneValue)
      own = t.map({own, atInstances(use, othersThan(scores)), t.iota(use.states)},
                  [](ScalarBuilder s, Scalars x) {
                    return s.select(s.equal(x[2], s.integer(1)), x[0], x[1]);
                  });
    Dims rows = intersect(table.instance, dimsOf(own));
    return minus(t, own, join(own, rows));
  }

  mlir::Value send(const FactorTable &table, size_t to, llvm::ArrayRef<mlir::Value> cavities) {
    const FactorTable::Use &use = table.uses[to];
    llvm::SmallVector<mlir::Value> terms(cavities);
    terms[to] = table.scores;
    mlir::Value message =
        join(t.add(dimsOf(table.scores), terms), unite(table.instance, use.states));
    auto stateOf = [&](int state) {
      return t.gather(message, use.states, t.constant(t.getBuilder().getI32IntegerAttr(state), {}),
                      /*orZero=*/false);
    };
    return use.asksForOneValue ? minus(t, stateOf(1), stateOf(0)) : message;
  }

  mlir::Value damp(mlir::Value old, mlir::Value fresh, double damping) {
    if (damping == 0)
      return fresh;
    return t.map({old ? old : t.constant(t.getBuilder().getF32FloatAttr(0), {}), fresh},
                 [&](ScalarBuilder s, Scalars x) {
                   return s.add(s.mul(x[0], s.real(damping)), s.mul(x[1], s.real(1 - damping)));
                 });
  }

  Emitter &emitter;
  Field &field;
  bool takesMaxima;
  TensorBuilder t;
  std::vector<std::pair<Factor *, FactorTable>> tables;
  llvm::DenseMap<Variable *, mlir::Value> logits;
};

Value propagate(const Call &call) {
  if (!call.context.field)
    call.fail(Fault::Misplaced, "'" + call.name + "' has a meaning only in a mean_field block");
  call.context.field->expectOwnLoop(call.emitter);
  double damping = call[0].isGiven() ? call.context.expectNumber(call[0]) : 0;
  if (damping < 0 || damping >= 1)
    call.context.mismatch(call[0], "a damping of at least 0 and below 1");
  Propagation(call.emitter, *call.context.field, call.name == "max_product").run(damping);
  return Nothing();
}

/// An index that is the positions of a dimension, and a constant.
struct Shift {
  DimAttr dim;
  int64_t offset = 0;
};

std::optional<Shift> shiftIn(mlir::Value index) {
  if (auto iota = index.getDefiningOp<IotaOp>())
    return Shift{iota.getDim()};
  if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(index)) {
    auto map = llvm::dyn_cast<MapOp>(argument.getOwner()->getParentOp());
    return map ? shiftIn(map.getOperand(argument.getArgNumber())) : std::nullopt;
  }
  if (llvm::APInt number; mlir::matchPattern(index, mlir::m_ConstantInt(&number)))
    return Shift{nullptr, number.getSExtValue()};
  mlir::Operation *op = index.getDefiningOp();
  if (auto map = llvm::dyn_cast<MapOp>(op))
    return shiftIn(yieldedBy(map));
  if (!llvm::isa<mlir::arith::AddIOp, mlir::arith::SubIOp>(op))
    return std::nullopt;
  std::optional<Shift> left = shiftIn(op->getOperand(0)), right = shiftIn(op->getOperand(1));
  bool adds = llvm::isa<mlir::arith::AddIOp>(op);
  if (!left || !right || (right->dim && (left->dim || !adds)))
    return std::nullopt;
  return Shift{left->dim ? left->dim : right->dim,
               left->offset + (adds ? right->offset : -right->offset)};
}

/// The site dimension along which the second use is one step after the first, or with a sign of -1
/// before it. Null if the two are no such neighbours.
std::pair<DimAttr, int64_t> stepBetween(const FactorTable::Use &first,
                                        const FactorTable::Use &second) {
  std::pair<DimAttr, int64_t> step;
  for (auto [dim, a, b] :
       llvm::zip(llvm::ArrayRef(first.variable->dims).drop_back(), first.indices, second.indices)) {
    std::optional<Shift> from = shiftIn(a), to = shiftIn(b);
    if (a == b || (from && to && from->dim == to->dim && from->offset == to->offset))
      continue;
    if (!from || !to || from->dim != to->dim || std::abs(to->offset - from->offset) != 1 ||
        step.first)
      return {};
    step = {dim, to->offset - from->offset};
  }
  return step;
}

Value chain(const Call &call) {
  Emitter &emitter = call.emitter;
  Variable &variable = call.context.expectVariable(call[0]);
  if (variable.dims.size() == 1)
    call.context.mismatch(call[0], "variables with sites along a dimension");
  mlir::Value unary = variable.field->unaryScores(emitter, variable);
  TensorBuilder t(emitter.builder, unary.getDefiningOp());
  DimAttr values = variable.values(), previous = copyApartFrom(values, variable.dims), along;
  mlir::Value pairs = t.constant(t.getBuilder().getF32FloatAttr(0), {previous, values});
  for (const Factor &factor : variable.field->factors) {
    if (factor.countUses() < 2 || !llvm::is_contained(factor.variables, &variable))
      continue;
    auto refuse = [&](const llvm::Twine &why) {
      call.context.fail(
          Fault::MeanField, factor.range,
          "exact inference needs a chain, but this factor " + why +
              "; sum_product() and max_product() take any graph, and are exact without cycles",
          {{call.context.inUsersText(call.context.here), "it is asked for here"}});
    };
    FactorTable table(emitter, t, factor, /*allValues=*/true);
    if (table.uses.size() > 2 || table.uses[0].variable != table.uses[1].variable)
      refuse("joins more than two neighbours of one variable");
    auto [dim, sign] = stepBetween(table.uses[0], table.uses[1]);
    if (!dim)
      refuse(
          "may make cycles, since it joins other sites than neighbours, as y[seq: seq + 1] does");
    if (along && dim != along)
      refuse(llvm::formatv("makes cycles: it runs along {0}, and another along {1}", spell(dim),
                           spell(along)));
    along = dim;
    const FactorTable::Use &earlier = table.uses[sign > 0 ? 0 : 1],
                           &later = table.uses[sign > 0 ? 1 : 0];
    mlir::Value summed =
        sumAtSites(t, later, table.scores, table.instance, {earlier.states, later.states});
    Dims dims = unite(llvm::ArrayRef(variable.dims).drop_back(), {previous, values});
    pairs = t.add(dims, {pairs, t.create<RenameOp>(typeOf(summed).withDims(dims), summed)});
  }
  return makeList({Tensor{withoutImpossible(t, variable, unary)}, Tensor{pairs},
                   along ? along : variable.dims.front(), previous, values},
                  {"unary", "pairs", "along", "previous", "values"});
}

} // namespace

std::vector<Builtin> inferenceBuiltins() {
  return {{"sum_product", {"damping?"}, propagate},
          {"max_product", {"damping?"}, propagate},
          {"chain", {"variable"}, chain}};
}

} // namespace weft::frontend
