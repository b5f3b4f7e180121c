#include "frontend/check/Evaluator.h"
#include "frontend/emit/Elementwise.h"
#include "frontend/emit/Shapes.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {

static constexpr int kMaxDepth = 4 * kMaxNesting;

Operand Evaluator::evaluate(const Expr &expr, Scope &scope) {
  llvm::SaveAndRestore here(context.here, expr.range);
  llvm::SaveAndRestore deeper(depth, depth + 1);
  context.spend(1);
  if (depth > kMaxDepth)
    context.exceed(
        llvm::formatv("calls and expressions are together nested deeper than {0}", kMaxDepth));
  Operand result{compute(expr, scope), expr.range};
  if (!result.isGiven())
    context.fail(Fault::TypeMismatch, expr.range, "this call returns nothing");
  return result;
}

Value Evaluator::compute(const Expr &expr, Scope &scope) {
  switch (expr.kind) {
  case Expr::Kind::Integer:
    return static_cast<int64_t>(expr.number);
  case Expr::Kind::Real:
    return expr.number;
  case Expr::Kind::Boolean:
    return expr.text == "true";
  case Expr::Kind::String:
    return interpolate(expr, scope);
  case Expr::Kind::Name:
    return lookUp(expr, scope);
  case Expr::Kind::Operator:
    return applyOperator(expr, scope);
  case Expr::Kind::Call:
    return evaluateCall(expr, scope);
  case Expr::Kind::Index:
    return subscript(expr, scope);
  case Expr::Kind::Member: {
    Name name{expr.text, expr.range};
    Binding found = member(evaluate(expr.operands[0], scope), name);
    if (observer)
      observer->used(name, found.value, found.range);
    return found.value;
  }
  case Expr::Kind::List:
    return evaluateList(expr.operands, scope);
  case Expr::Kind::Field:
    return runField(expr, scope);
  case Expr::Kind::Labelled:
    break;
  }
  llvm_unreachable("calls and indices take their labels apart");
}

Value Evaluator::evaluateList(llvm::ArrayRef<Expr> items, Scope &scope) {
  std::vector<Value> values;
  values.reserve(items.size());
  for (const Expr &item : items)
    values.push_back(evaluate(item, scope).value);
  return makeList(std::move(values));
}

Value Evaluator::lookUp(const Expr &name, Scope &scope) {
  Scope *owner = &scope;
  while (owner && !owner->bindings.contains(name.text))
    owner = owner->parent;
  if (!owner) {
    // A name that nothing declares has been reported at this place already.
    context.diagnostics.report(
        Fault::UnknownName, name.range,
        "'" + name.text + "' has no value yet" +
            (emitter && emitter->loopDepth() > 0
                 ? "; a loop collects rows only as 'rows[seq: t] = row', to be read after it"
                 : ""));
    throw Abandon();
  }
  const Binding &binding = owner->bindings.find(name.text)->second;
  Operand found{binding.value, name.range};
  if (found.as<Poison>())
    throw Abandon();
  if (observer)
    observer->used({name.text, name.range}, binding.value, binding.range);
  if (const auto *builtin = found.as<const Builtin *>(); builtin && (*builtin)->slots.empty())
    found.value = callBuiltin(**builtin, {});
  if (name.primes == 0)
    return found.value;

  DimAttr dim = context.expect<DimAttr>(found, "a dimension before a prime");
  int copy = copyOf(dim);
  for (DimAttr taken : owner->callersCopies)
    if (taken.getBaseName() == dim.getBaseName())
      copy = std::max(copy, copyOf(taken));
  return withCopy(dim, copy + name.primes);
}

Value Evaluator::interpolate(const Expr &string, Scope &scope) {
  std::string text;
  llvm::StringRef rest = string.text;
  for (const Expr &name : string.operands) {
    Operand value = evaluate(name, scope);
    std::optional<std::string> spelled = spellConstant(value.value);
    if (!spelled)
      context.mismatch(value, "a constant for {" + name.text + "}");
    text += rest.split('{').first.str() + *spelled;
    rest = rest.split('{').second.split('}').second;
  }
  context.spend(std::ssize(text) / 16);
  return text + rest.str();
}

Value Evaluator::applyOperator(const Expr &expr, Scope &scope) {
  Operand left = evaluate(expr.operands[0], scope);
  if (expr.operands.size() == 1)
    return apply(*emitter, expr.text, left);
  if (expr.text == "*" && left.as<Instance>())
    return instantiateMany(expr, left, scope);
  const bool *known = expr.text == "and" || expr.text == "or" ? left.as<bool>() : nullptr;
  if (known && *known == (expr.text == "or"))
    return *known;
  Operand right = evaluate(expr.operands[1], scope);
  if (!known)
    return apply(*emitter, expr.text, {left, right});
  readCondition(*emitter, right);
  return right.value;
}

Value Evaluator::instantiateMany(const Expr &product, const Operand &first, Scope &scope) {
  int64_t count = context.expectCount(evaluate(product.operands[1], scope), 0);
  context.spend(count);
  std::vector<Value> instances;
  size_t errors = context.diagnostics.count();
  while (std::ssize(instances) < count && context.diagnostics.count() == errors)
    instances.push_back(instances.empty() ? first.value
                                          : evaluate(product.operands[0], scope).value);
  return makeList(std::move(instances));
}

static bool isLabelled(const Expr &index) { return index.kind == Expr::Kind::Labelled; }

Value Evaluator::subscript(const Expr &expr, Scope &scope) {
  Operand source = evaluate(expr.operands[0], scope);
  llvm::ArrayRef<Expr> indices = llvm::ArrayRef(expr.operands).drop_front();

  if (const auto *list = source.as<ListPtr>()) {
    if (indices.size() != 1 || isLabelled(indices[0]) || expr.orZero)
      context.mismatch(source, "a tensor, or a list with one plain index");
    auto position = context.expect<int64_t>(evaluate(indices[0], scope), "a constant integer");
    if (position < 0 || position >= std::ssize((*list)->items))
      context.fail(Fault::IndexRange, indices[0].range,
                   llvm::formatv("there is no item {0} in {1}", position, describe(source.value)));
    return (*list)->items[position];
  }

  return index(*emitter, source, evaluateSubscripts(expr, scope), expr.orZero);
}

std::vector<Subscript> Evaluator::evaluateSubscripts(const Expr &indexed, Scope &scope) {
  llvm::ArrayRef<Expr> indices = llvm::ArrayRef(indexed.operands).drop_front();
  if (indices.empty() || !llvm::all_of(indices, isLabelled))
    context.fail(Fault::Arguments, indexed.range,
                 "a tensor is indexed by name, as in x[dimension: position]");
  std::vector<Subscript> subscripts;
  for (const Expr &labelled : indices)
    subscripts.push_back(
        {evaluate(labelled.operands[0], scope), evaluate(labelled.operands[1], scope)});
  return subscripts;
}

Binding Evaluator::member(const Operand &owner, Name name) {
  std::vector<llvm::StringRef> known;
  if (const auto *instance = owner.as<Instance>()) {
    const auto &bindings = instance->members->bindings;
    if (const auto *found = bindings.find(name.text); found != bindings.end()) {
      if (std::holds_alternative<Poison>(found->second.value))
        throw Abandon();
      return found->second;
    }
    llvm::append_range(known, llvm::make_first_range(bindings));
  } else if (const auto *list = owner.as<ListPtr>()) {
    known = (*list)->names;
    if (auto found = llvm::find(known, name.text); found != known.end())
      return {.value = (*list)->items[found - known.begin()]};
  } else if (const auto *variable = owner.as<Variable *>()) {
    known = {"belief", "logits"};
    if (llvm::is_contained(known, name.text))
      return {.value = Tensor{name.text == "belief" ? (*variable)->belief : (*variable)->logits}};
  } else if (const auto *global = owner.as<Global *>(); global && name.text == "no_decay") {
    return {.value = (*global)->noDecay};
  } else if (global && name.text == "rate_scale") {
    return {.value = context.recipe.rateScales.lookup_or(*global, 1.0)};
  }
  context.fail(Fault::UnknownName, name.range,
               describe(owner.value) + " has no member '" + name.text + "'" +
                   suggest(name.text, known));
}

Annotation Evaluator::annotation(const Expr &type, Scope &scope) {
  Annotation result;
  result.range = type.range;
  llvm::ArrayRef<Expr> dims = type.operands;
  if (type.kind != Expr::Kind::List) {
    const Expr &head = type.kind == Expr::Kind::Index ? dims.consume_front() : type;
    if (head.kind != Expr::Kind::Name)
      context.fail(Fault::Annotation, type.range,
                   "expected a type, such as [seq, width], int[seq] or vocab[seq]");
    result.element = head.isName("real")   ? Element::Real
                     : head.isName("bool") ? Element::Bool
                                           : Element::Int;
    if (result.element == Element::Int && !head.isName("int"))
      result.positionsOf =
          context.expect<DimAttr>(evaluate(head, scope), "real, int, bool or a dimension");
  }
  std::vector<Operand> operands;
  for (const Expr &dim : dims) {
    if (dim.kind == Expr::Kind::Labelled)
      context.fail(Fault::Annotation, dim.range, "expected a dimension alone");
    operands.push_back(evaluate(dim, scope));
  }
  result.dims = context.expectDims(operands);
  return result;
}

} // namespace weft::frontend
