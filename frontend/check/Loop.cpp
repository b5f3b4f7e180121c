#include "frontend/check/Loop.h"

#include "dialect/IR/Loops.h"
#include "frontend/emit/Elementwise.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {

namespace {

const Binding *findBinding(const Scope *scope, llvm::StringRef name) {
  for (; scope; scope = scope->parent)
    if (const auto *found = scope->bindings.find(name); found != scope->bindings.end())
      return &found->second;
  return nullptr;
}

/// Lists as `shape` has them, with `next` in place of everything else.
Value shapedLike(const Value &shape, llvm::function_ref<Value()> next) {
  const auto *list = std::get_if<ListPtr>(&shape);
  if (!list)
    return next();
  std::vector<Value> items;
  for (const Value &item : (*list)->items)
    items.push_back(shapedLike(item, next));
  return makeList(std::move(items), (*list)->names);
}

/// Those of `assumed` that `found` implies.
Bounds keptBounds(Bounds assumed, const Bounds &found) {
  auto fails = [](Proof proof, const Bound &bound) {
    return proof < (bound.unlessEmpty ? Proof::UnlessEmpty : Proof::Always);
  };
  std::erase_if(assumed.lower, [&](const Bound &low) { return fails(found.atLeast(low), low); });
  std::erase_if(assumed.upper, [&](const Bound &high) { return fails(found.atMost(high), high); });
  return assumed;
}

size_t countOf(const Bounds &bounds) { return bounds.lower.size() + bounds.upper.size(); }

} // namespace

/// Returns whether `value` is made of nothing else.
bool DimensionLoop::findTensors(const Value &value, std::vector<Value> &tensors) const {
  Operand operand{value, stmt.range};
  if (const auto *list = operand.as<ListPtr>())
    return llvm::all_of((*list)->items,
                        [&](const Value &item) { return findTensors(item, tensors); });
  tensors.push_back(value);
  if (const auto *tensor = operand.as<Tensor>())
    return emitter.canRead(tensor->value);
  if (const auto *global = operand.as<Global *>())
    return emitter.canLoad(**global);
  return operand.as<bool>() || operand.as<int64_t>() || operand.as<double>();
}

void DimensionLoop::findCarried() {
  llvm::SmallMapVector<llvm::StringRef, Name, 8> assigned;
  stmt.walkScope([&](const Stmt &inner) {
    if (inner.kind == Stmt::Kind::Assign || inner.kind == Stmt::Kind::Place)
      for (Name name : inner.names)
        assigned.try_emplace(name.text, name);
  });
  for (Name name : llvm::make_second_range(assigned)) {
    const Binding *binding = findBinding(&scope, name.text);
    if (!binding || scope.bindings.lookup(name.text).fixed || name.text == stmt.name() ||
        std::holds_alternative<Poison>(binding->value))
      continue;
    std::vector<Value> tensors;
    if (!findTensors(binding->value, tensors)) {
      // Every step would read the value from before the loop.
      scope.bindings.erase(name.text);
      continue;
    }
    Carried &item = carried.emplace_back(Name{name.text, binding->range}, binding->value);
    for (const Value &tensor : tensors) {
      Term first = emitter.read({tensor, name.range});
      item.carries.push_back({first, first.element, Dims(first.dims()), first.bounds});
    }
  }
}

void DimensionLoop::run(DimAttr over, bool reverse) {
  if (stmt.names.size() != 1)
    context.fail(Fault::Loop, stmt.names[0].range,
                 "a loop over a dimension has one name, for its position");
  findCarried();
  Site site = context.site.enter("loop");
  auto bindings = scope.bindings;
  auto variableNames = context.variableNames;
  // The body is written again whenever it shows that a carry needs a wider type.
  for (;; scope.bindings = bindings, context.variableNames = variableNames) {
    llvm::SaveAndRestore inside(context.site, site);
    size_t depth = emitter.loopDepth();
    llvm::scope_exit leave([&] { emitter.leaveLoops(depth); });
    runBody(over, reverse);
    if (holdsAssumptions()) {
      close();
      return;
    }
    emitter.abandonLoop();
  }
}

void DimensionLoop::runBody(DimAttr over, bool reverse) {
  llvm::SmallVector<mlir::Value> inits;
  for (const Carried &item : carried)
    for (const Carry &carry : item.carries)
      inits.push_back(emitter.materialize(carry.first, carry.element, carry.dims));
  loop = emitter.beginLoop(over, inits, reverse);
  collected.clear();

  auto value = loop.getCarries().begin();
  for (const Carried &item : carried) {
    auto carry = item.carries.begin();
    scope.bindings[item.name.text] = {
        shapedLike(item.before, [&] { return Tensor{*value++, carry++->bounds}; }),
        item.name.range};
  }
  const Dimension &dimension = context.dims[over];
  Operand at{Tensor{loop.getPosition()}, stmt.names[0].range};
  if (dimension.start != 0)
    at.value = apply(emitter, "+", {at, {emitter.evaluate(dimension.start), at.range}});
  position = at.as<Tensor>()->value;
  evaluator.bind(scope, stmt.names[0], Tensor{position, dimension.positions()}, /*fixed=*/false);

  size_t errors = context.diagnostics.count();
  llvm::SaveAndRestore running(evaluator.innermostLoop, this);
  if (std::optional<Operand> returned = evaluator.execute(stmt.body, scope))
    context.fail(Fault::Loop, returned->range,
                 "a loop over a dimension takes all its steps, so it cannot return; 'select' can "
                 "keep a carry as it is");
  if (context.diagnostics.count() != errors)
    throw Abandon();
}

bool DimensionLoop::isAtStep(const Scope &own, llvm::ArrayRef<Subscript> subscripts) const {
  const auto *index = subscripts.front().index.as<Tensor>();
  const auto *along = subscripts.front().dim.as<DimAttr>();
  return &own == &scope && subscripts.size() == 1 && index && index->value == position && along &&
         sameRange(context, *along, LoopOp(loop).getDim());
}

void DimensionLoop::collect(Name name, DimAttr along, const Term &row, mlir::Value whole) {
  collected.insert_or_assign(name.text, Collected{name, along, row, whole});
}

/// Then the name needs no carry, since every row of it is written and none is read.
bool DimensionLoop::isOnlyCollected(const Carried &item, mlir::ValueRange values) const {
  const auto *rows = collected.find(item.name.text);
  if (rows == collected.end())
    return false;
  mlir::Value whole = rows->second.whole;
  const auto *after = std::get_if<Tensor>(&findBinding(&scope, item.name.text)->value);
  return !whole || (after && after->value == whole && whole.use_empty() && values[0].hasOneUse() &&
                    *values[0].user_begin() == whole.getDefiningOp());
}

bool DimensionLoop::holdsAssumptions() {
  mlir::ValueRange values = loop.getCarries();
  bool holds = true;
  for (Carried &item : carried) {
    mlir::ValueRange own = values.take_front(item.carries.size());
    values = values.drop_front(own.size());
    if (!isOnlyCollected(item, own))
      holds &= holdsAssumptions(item, own);
  }
  holds &= std::erase_if(carried, [](const Carried &item) { return item.carries.empty(); }) == 0;
  return holds;
}

/// Widens them if they do not hold. A name that is only used again for something else is left
/// without carries.
bool DimensionLoop::holdsAssumptions(Carried &item, mlir::ValueRange values) {
  const Binding &after = *findBinding(&scope, item.name.text);
  std::vector<Value> tensors;
  auto keepsDims = [](const Carry &carry, const Value &next) {
    Dims dims = dimsIn({next, {}});
    return !carry.first.tensor || spellConstant(next) ||
           (dims.size() == carry.dims.size() && weft::includes(dims, carry.dims));
  };
  if (!findTensors(after.value, tensors) || !llvm::all_of_zip(item.carries, tensors, keepsDims)) {
    if (!llvm::all_of(values, std::mem_fn(&mlir::Value::use_empty)))
      context.fail(
          Fault::Loop, after.range,
          llvm::formatv("'{0}' is carried from step to step, so it must keep its shape, but "
                        "it starts as {1} and here becomes {2}",
                        item.name.text, describeCarried(item.before), describeCarried(after.value)),
          {{item.name.range, "it gets its first value here"}});
    item.carries.clear();
    return false;
  }
  bool holds = true;
  for (auto [carry, tensor] : llvm::zip_equal(item.carries, tensors)) {
    Term next = emitter.read({tensor, after.range});
    holds &= next.element <= carry.element && weft::includes(carry.dims, next.dims());
    carry.element = std::max(carry.element, next.element);
    if (!weft::includes(carry.dims, next.dims()))
      carry.dims = defaultLayout(unite(next.dims(), carry.dims));
    if (Bounds kept = keptBounds(carry.bounds, next.bounds);
        countOf(kept) != countOf(carry.bounds)) {
      // A counter would widen for ever.
      carry.bounds =
          std::exchange(carry.isWidened, true) ? kept : eitherBounds(carry.bounds, next.bounds);
      holds = false;
    }
  }
  return holds;
}

void DimensionLoop::close() {
  llvm::SmallVector<mlir::Value> nexts;
  std::vector<std::pair<const Carried *, size_t>> finals;
  for (const Carried &item : carried) {
    mlir::ValueRange own = loop.getCarries().slice(nexts.size(), item.carries.size());
    if (isOnlyCollected(item, own)) {
      llvm::append_range(nexts, own);
      continue;
    }
    collected.erase(item.name.text);
    finals.emplace_back(&item, nexts.size());
    const Binding &after = *findBinding(&scope, item.name.text);
    std::vector<Value> tensors;
    findTensors(after.value, tensors);
    for (auto [carry, tensor] : llvm::zip_equal(item.carries, tensors))
      nexts.push_back(
          emitter.materialize(emitter.read({tensor, after.range}), carry.element, carry.dims));
  }
  llvm::SmallVector<Stacked> stacked;
  for (const Collected &rows : llvm::make_second_range(collected)) {
    Term whole = rows.whole ? emitter.read(rows.whole) : rows.row;
    stacked.push_back(
        {emitter.materialize(rows.row, whole.element, subtract(whole.dims(), rows.along)),
         rows.along});
  }

  llvm::SaveAndRestore here(context.here, stmt.range);
  EndLoopOp end = emitter.endLoop(nexts, stacked);
  for (auto [item, first] : finals) {
    auto carry = item->carries.begin();
    auto last = end.getFinals().drop_front(first).begin();
    scope.bindings[item->name.text].value =
        shapedLike(item->before, [&] { return Tensor{*last++, carry++->bounds}; });
  }
  for (auto [rows, stack] : llvm::zip_equal(llvm::make_second_range(collected), end.getStacks())) {
    Term all = emitter.read(stack);
    evaluator.bind(
        scope, rows.name,
        Tensor{emitter.materialize(all, all.element, defaultLayout(all.dims())), rows.row.bounds},
        /*fixed=*/false);
  }
}

void Evaluator::place(const Stmt &stmt, Scope &scope) {
  const Expr &target = stmt.values[0];
  Name name = stmt.names[0];
  llvm::SaveAndRestore stage(context.stage, stageOfAssignment(stmt, scope));
  std::vector<Subscript> subscripts = evaluateSubscripts(target, scope);
  Operand given = evaluate(stmt.values[1], scope);
  Term row = emitter->read(given);
  Dims along = context.expectDims(llvm::map_to_vector(subscripts, std::mem_fn(&Subscript::dim)));
  if (Dims both = intersect(row.dims(), along); !both.empty())
    context.fail(Fault::RepeatedDimension, given.range,
                 "this is for one position of " + spell(both[0]) + ", but runs over all of them");

  const Binding *before = findBinding(&scope, name.text);
  bool isAtStep = innermostLoop && innermostLoop->isAtStep(scope, subscripts);
  if (isAtStep &&
      (!before || !weft::includes(dimsIn({before->value, {}}), unite(along, row.dims())))) {
    innermostLoop->collect(name, along[0], row, nullptr);
    return;
  }
  Operand whole = evaluate(target.operands[0], scope), chosen{true, target.range};
  Term old = emitter->read(whole);
  for (DimAttr dim : unite(along, row.dims()))
    context.expectHas(whole, old.dims(), dim, target.range);
  for (const auto &[dim, index] : subscripts) {
    Term at = emitter->read(index);
    if (at.element == Element::Real || !weft::includes(subtract(old.dims(), along), at.dims()))
      context.mismatch(index,
                       "an integer index, over no dimension but the others of '" + name.text + "'");
    chosen.value =
        apply(*emitter, "and", {chosen, {apply(*emitter, "==", {dim, index}), index.range}});
  }
  Tensor replaced = select(*emitter, emitter->read(chosen), row, old);
  bind(scope, name, replaced, /*fixed=*/false);
  if (isAtStep)
    innermostLoop->collect(name, along[0], row, replaced.value);
}

} // namespace weft::frontend
