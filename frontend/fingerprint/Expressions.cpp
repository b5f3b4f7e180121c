#include "frontend/fingerprint/Digester.h"

#include "llvm/Support/SaveAndRestore.h"

#include <bit>

namespace weft::frontend {

/// Deeper than any code that the evaluator runs.
static constexpr int kMaxDigestNesting = 4 * kMaxNesting;

Digest Digester::evaluateAll(llvm::StringRef kind, llvm::ArrayRef<Expr> exprs, Frame &frame) {
  Digest digest(kind);
  for (const Expr &expr : exprs)
    digest.add(evaluate(expr, frame));
  return digest;
}

Digest Digester::evaluate(const Expr &expr, Frame &frame) {
  llvm::SaveAndRestore deeper(nesting, nesting + 1);
  if (nesting > kMaxDigestNesting)
    return Digest("deep");
  switch (expr.kind) {
  case Expr::Kind::Integer:
  case Expr::Kind::Real:
    return Digest(expr.kind == Expr::Kind::Real ? "real" : "integer")
        .add(std::bit_cast<uint64_t>(expr.number));
  case Expr::Kind::Boolean:
    return Digest("boolean").add(expr.text);
  case Expr::Kind::String: {
    Digest digest = evaluateAll("string", expr.operands, frame);
    for (llvm::StringRef rest = expr.text; !rest.empty();
         rest = rest.split('{').second.split('}').second)
      digest.add(rest.split('{').first);
    return digest;
  }
  case Expr::Kind::Name: {
    Digest digest = lookUp(expr.text, frame).value_or(Digest("weft").add(expr.text));
    return expr.primes == 0 ? digest : digest.add("primes").add(expr.primes);
  }
  case Expr::Kind::Operator:
    return evaluateAll("operator", expr.operands, frame).add(expr.text);
  case Expr::Kind::Call:
    return call(expr, frame);
  case Expr::Kind::Index:
    return evaluateAll("index", expr.operands, frame).add(expr.orZero);
  case Expr::Kind::Member:
    members.insert(expr.text);
    return evaluateAll("member", expr.operands, frame).add(expr.text);
  case Expr::Kind::List:
    return evaluateAll("list", expr.operands, frame);
  case Expr::Kind::Labelled:
    return evaluateAll("subscript", expr.operands, frame);
  case Expr::Kind::Field:
    break;
  }
  Frame inner = open(*expr.body, nullptr, frame);
  Effects effects;
  execute(*expr.body, inner, effects);
  return Digest("field").addAll(effects).add(namedMembers(inner));
}

Digester::Callee Digester::findCallee(llvm::StringRef name, const Frame &frame) {
  llvm::SaveAndRestore deeper(nesting, nesting + 1);
  if (frame.values.contains(name) || nesting > kMaxDigestNesting)
    return {};
  auto found = frame.declarations->find(name);
  if (found == frame.declarations->end())
    return frame.parent ? findCallee(name, *frame.parent) : Callee{.isWefts = true};
  const Stmt &stmt = *found->second.front().statement;
  if (found->second.size() > 1)
    return {};
  if (stmt.kind == Stmt::Kind::Use) {
    const Module *used = modules.used.lookup(&stmt);
    return used ? findCallee(name, fileOf(*used)) : Callee();
  }
  bool isCallable =
      llvm::is_contained({Stmt::Kind::Function, Stmt::Kind::Entry, Stmt::Kind::Block}, stmt.kind);
  return {isCallable ? &stmt : nullptr, stmt.range.file->inLibrary};
}

bool Digester::isWefts(const Expr &expr, llvm::StringRef name, const Frame &frame) {
  return expr.isName(name) && findCallee(name, frame).isWefts;
}

Digest Digester::call(const Expr &expr, Frame &frame) {
  const Expr &target = expr.operands[0];
  Digest digest = Digest("call").add(evaluate(target, frame));
  Callee callee = target.kind == Expr::Kind::Name ? findCallee(target.text, frame) : Callee();
  llvm::ArrayRef<Slot> slots;
  if (callee.declaration)
    slots = callee.declaration->arguments;
  bool isDropout = !trains && isWefts(target, "dropout", frame);

  // Where the callee is the user's, an argument counts alike by name and by position.
  std::map<std::string, Digest> arguments;
  for (auto [position, argument] : llvm::enumerate(llvm::drop_begin(expr.operands))) {
    bool isLabelled = argument.kind == Expr::Kind::Labelled;
    const Expr &value = isLabelled ? argument.operands[1] : argument;
    llvm::StringRef label = isLabelled ? argument.operands[0].text : "";
    const Slot *slot =
        isLabelled ? llvm::find_if(slots, [&](const Slot &own) { return own.name.text == label; })
                   : slots.begin() + std::min(position, slots.size());
    bool isKnown = slot != slots.end();
    if (isDropout && isKnown && slot == slots.begin())
      return evaluate(value, frame);
    if (callee.isWefts) {
      llvm::StringRef name = isKnown ? slot->name.text : label;
      if (!trains && (name == "init" || name == "dropout"))
        continue;
    } else if (isKnown) {
      if (digest.unknowns.test(numberOf(slot)))
        arguments[std::to_string(slot - slots.begin())] = evaluate(value, frame);
      continue;
    }
    arguments[isLabelled ? label.str() : std::to_string(position)] = evaluate(value, frame);
  }
  for (const auto &[key, value] : arguments)
    digest.add(key).add(value);
  return digest;
}

/// What `training` makes of a condition, outside training.
std::optional<bool> Digester::decide(const Expr &condition, const Frame &frame) {
  if (trains)
    return std::nullopt;
  if (isWefts(condition, "training", frame))
    return false;
  if (condition.kind == Expr::Kind::Operator && condition.text == "not")
    if (std::optional<bool> inner = decide(condition.operands[0], frame))
      return !*inner;
  if (condition.isOperator("and") || condition.isOperator("or"))
    for (const Expr &side : condition.operands)
      if (decide(side, frame) == (condition.text == "or"))
        return condition.text == "or";
  return std::nullopt;
}

} // namespace weft::frontend
