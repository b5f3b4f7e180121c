#include "frontend/fingerprint/Digester.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {

/// The names that the bodies of a control statement bind, in the order of their first bindings.
static std::vector<const Name *> namesBoundIn(const Stmt &control) {
  std::vector<const Name *> names;
  std::set<llvm::StringRef> seen;
  control.walkScope([&](const Stmt &inner) {
    if (&inner != &control && inner.kind != Stmt::Kind::Function)
      for (const Name &name : inner.names)
        if (seen.insert(name.text).second)
          names.push_back(&name);
  });
  return names;
}

bool Digester::execute(llvm::ArrayRef<Stmt> body, Frame &frame, Effects &effects) {
  llvm::SaveAndRestore deeper(nesting, nesting + 1);
  return llvm::any_of(body, [&](const Stmt &stmt) { return executeOne(stmt, frame, effects); });
}

bool Digester::executeOne(const Stmt &stmt, Frame &frame, Effects &effects) {
  using Kind = Stmt::Kind;
  bool inTask = frame.owner && frame.owner->kind == Kind::Task;
  switch (stmt.kind) {
  case Kind::Function:
  case Kind::Require:
    break;
  case Kind::If:
    return branch(stmt, frame, effects);
  case Kind::For:
  case Kind::Repeat:
    loop(stmt, frame, effects);
    break;
  case Kind::Return:
    effects.push_back(evaluateAll("return", stmt.values, frame));
    return true;
  case Kind::Const:
    frame.assign(stmt.name(), inTask && settings.findInTask(stmt.names[0])
                                  ? setting(stmt, (frame.owner->name() + "." + stmt.name()).str())
                                  : evaluate(stmt.values[0], frame));
    break;
  case Kind::Dim:
    frame.assign(stmt.name(), frame.distinct(evaluateAll("dim", stmt.values, frame)));
    break;
  case Kind::Variable:
    effects.push_back(frame.distinct(evaluateAll("variable", stmt.values, frame)));
    frame.assign(stmt.name(), effects.back());
    break;
  case Kind::Assign: {
    Digest value = evaluate(stmt.values[0], frame);
    for (auto [position, name] : llvm::enumerate(stmt.names))
      frame.assign(name.text,
                   stmt.names.size() == 1 ? value : Digest("item").add(position).add(value));
    break;
  }
  case Kind::Place:
    frame.assign(stmt.name(), evaluateAll("place", stmt.values, frame));
    break;
  case Kind::Evaluate:
    if (const Expr &target = stmt.values[0].operands[0];
        trains || !(isWefts(target, "freeze", frame) || isWefts(target, "scale_rate", frame)))
      effects.push_back(evaluate(stmt.values[0], frame));
    break;
  case Kind::Update:
  case Kind::Believe:
    effects.push_back(evaluateAll(stmt.kind == Kind::Update ? ":=" : "=", stmt.values, frame));
    break;
  case Kind::Factor:
  case Kind::Revise:
    effects.push_back(evaluateAll(stmt.range.text(), stmt.values, frame));
    break;
  default:
    if (!inTask || !countsInTask(stmt))
      break;
    effects.emplace_back(stmt.range.text());
    for (const Expr &value : stmt.values)
      if (value.kind == Expr::Kind::Labelled)
        effects.back().add(value.operands[0].text).add(evaluate(value.operands[1], frame));
      else
        effects.back().add(evaluate(value, frame));
  }
  return false;
}

bool Digester::branch(const Stmt &stmt, Frame &frame, Effects &effects) {
  if (std::optional<bool> holds = decide(stmt.values[0], frame))
    return execute(*holds ? stmt.body : stmt.otherwise, frame, effects);

  Digest condition = Digest("if").add(evaluate(stmt.values[0], frame));
  std::vector<const Name *> names = namesBoundIn(stmt);
  auto current = [&] {
    std::vector<Digest> values;
    values.reserve(names.size());
    for (const Name *name : names)
      values.push_back(lookUp(name->text, frame).value_or(Digest("unset")));
    return values;
  };
  llvm::StringMap<Digest> before = frame.values;
  Effects ifTrue, ifFalse;
  bool returns = execute(stmt.body, frame, ifTrue);
  std::vector<Digest> first = current();
  frame.values = std::move(before);
  frame.hashed.clear();
  returns &= execute(stmt.otherwise, frame, ifFalse);
  std::vector<Digest> second = current();

  for (auto [name, one, other] : llvm::zip_equal(names, first, second))
    frame.assign(name->text, Digest(condition).add(one).add(other));
  if (!ifTrue.empty() || !ifFalse.empty())
    effects.push_back(condition.addAll(ifTrue).addAll(ifFalse));
  return returns;
}

/// The body is hashed once, with an unknown for each name that it may carry between iterations.
/// What comes out of the loop then takes in the updates of the unknowns that it depends on.
void Digester::loop(const Stmt &stmt, Frame &frame, Effects &effects) {
  Digest turns = evaluateAll(stmt.range.text(), stmt.values, frame);
  struct Carried {
    const Name *name;
    Digest first, unknown, update;
  };
  std::vector<Carried> carried;
  for (const Name *name : namesBoundIn(stmt)) {
    Digest first = lookUp(name->text, frame).value_or(Digest("unset"));
    Digest unknown = frame.distinct(Digest("carried").add(first));
    unknown.unknowns.set(numberOf(name));
    carried.push_back({name, frame.values.lookup(name->text), unknown, Digest()});
  }
  for (const Carried &item : carried)
    frame.assign(item.name->text, item.unknown);
  for (auto [position, name] : llvm::enumerate(llvm::reverse(stmt.names)))
    frame.assign(name.text, frame.distinct(Digest(turns).add(position)));

  Effects inner;
  execute(stmt.body, frame, inner);
  for (Carried &item : carried)
    item.update = frame.values.lookup(item.name->text);

  auto close = [&](Digest digest) {
    std::map<uint64_t, uint64_t> updates;
    for (size_t known = SIZE_MAX; std::exchange(known, updates.size()) != updates.size();)
      for (const Carried &item : carried)
        if (digest.unknowns.test(numberOf(item.name)) &&
            updates.emplace(item.unknown.hash, item.update.hash).second)
          digest.unknowns |= item.update.unknowns;
    for (auto [unknown, update] : updates)
      digest.add(unknown).add(update);
    return digest;
  };
  for (const Carried &item : carried)
    frame.assign(item.name->text, close(Digest(turns).add(item.first).add(item.update)));
  if (!inner.empty())
    effects.push_back(close(Digest(turns).addAll(inner)));
}

} // namespace weft::frontend
