#include "frontend/fingerprint/Digester.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {

using Kind = Stmt::Kind;

void Digester::Frame::assign(llvm::StringRef name, Digest value) {
  values[name] = std::move(value);
  hashed.clear();
}

Digest Digester::Frame::distinct(Digest digest) {
  uint64_t earlier = twins[digest.hash]++;
  return digest.add(depth).add(earlier);
}

/// A pass may meet a member's name after it has hashed the block, and then another must follow.
Digest Digester::untilSettled(llvm::function_ref<Digest()> pass) {
  members = {kCallName};
  while (true) {
    size_t known = members.size();
    files.clear();
    Digest digest = pass();
    if (members.size() == known)
      return digest;
  }
}

Digest Digester::ofEntry(const Stmt &entry) {
  return untilSettled([&] { return function(entry, fileOf(modules.holding(entry.range))); });
}

Digest Digester::ofTask(const Stmt &task, llvm::function_ref<bool(const Stmt &)> counts) {
  llvm::SaveAndRestore counting(countsInTask, counts);
  return untilSettled([&] {
    Frame frame = open(task.body, &task, fileOf(modules.holding(task.range)));
    // Data gives these by their names.
    for (const Slot &input : task.arguments) {
      Digest value = Digest("input").add(input.name.text);
      frame.assign(input.name.text, input.type ? value.add(evaluate(*input.type, frame)) : value);
    }
    Effects effects;
    execute(task.body, frame, effects);
    std::ranges::sort(effects, {}, &Digest::hash);
    return Digest("task").addAll(effects);
  });
}

Digest Digester::ofExpression(const Expr &expr) {
  return untilSettled([&] { return evaluate(expr, fileOf(modules.holding(expr.range))); });
}

std::set<std::string> Digester::settingsIn(const Digest &digest) const {
  std::set<std::string> names;
  for (unsigned number : digest.unknowns)
    if (auto name = settingNames.find(number); name != settingNames.end())
      names.insert(name->second);
  return names;
}

unsigned Digester::numberOf(const void *unknown) {
  return numbers.try_emplace(unknown, numbers.size()).first->second;
}

Digest Digester::setting(const Stmt &declaration, const std::string &name) {
  Digest digest = Digest("setting").add(name);
  digest.unknowns.set(numberOf(&declaration));
  settingNames[numberOf(&declaration)] = name;
  return digest;
}

Digester::Frame &Digester::fileOf(const Module &module) {
  Frame frame{.declarations = &tables.of(module.statements, /*isCode=*/false), .module = &module};
  return files.try_emplace(&module, std::move(frame)).first->second;
}

Digester::Frame Digester::open(const std::vector<Stmt> &body, const Stmt *owner, Frame &parent) {
  return {.parent = &parent,
          .declarations = &tables.of(body, /*isCode=*/!owner || owner->kind != Kind::Block),
          .owner = owner,
          .depth = parent.depth + 1};
}

/// Binds the arguments. Their types only check, unless they tell what a generic dimension is.
Digest Digester::signature(const Stmt &callable, Frame &frame) {
  Digest digest("signature");
  for (auto [position, name] : llvm::enumerate(callable.generics))
    frame.assign(name.text, Digest("generic").add(frame.depth).add(position));
  for (auto [position, slot] : llvm::enumerate(callable.arguments)) {
    if (slot.fallback)
      digest.add(position).add(evaluate(*slot.fallback, frame));
    Digest argument = Digest("argument").add(frame.depth).add(position);
    argument.unknowns.set(numberOf(&slot));
    if (slot.type && (!callable.generics.empty() || callable.kind == Kind::Entry))
      digest.add(argument).add(evaluate(*slot.type, frame));
    frame.assign(slot.name.text, std::move(argument));
  }
  if (callable.results.size() > 1)
    for (const Slot &slot : callable.results)
      digest.add(slot.name.text);
  return digest;
}

/// Nothing for a built-in.
std::optional<Digest> Digester::lookUp(llvm::StringRef name, Frame &frame) {
  for (const llvm::StringMap<Digest> *known : {&frame.values, &frame.hashed})
    if (auto found = known->find(name); found != known->end())
      return found->second;
  auto found = frame.declarations->find(name);
  if (found == frame.declarations->end())
    return frame.parent ? lookUp(name, *frame.parent) : std::nullopt;

  // Code that never runs may be recursive.
  frame.hashed[name] = Digest("recursion");
  Digest digest("either");
  for (const GuardedDeclaration &declaration : found->second) {
    for (auto [condition, holds] : declaration.guards)
      digest.add(evaluate(*condition, frame)).add(holds);
    Digest own = declared(*declaration.statement, declaration.position, frame);
    digest = found->second.size() == 1 && declaration.guards.empty() ? own : digest.add(own);
  }
  return frame.hashed[name] = digest;
}

Digest Digester::declared(const Stmt &stmt, size_t position, Frame &frame) {
  llvm::StringRef name = stmt.names[position].text;
  switch (stmt.kind) {
  case Kind::Use: {
    const Module *used = modules.used.lookup(&stmt);
    std::optional<Digest> digest =
        used && !used->file.inLibrary ? lookUp(name, fileOf(*used)) : std::nullopt;
    return digest.value_or(Digest("weft").add(name));
  }
  case Kind::Const:
    return frame.module ? setting(stmt, name.str()) : evaluate(stmt.values[0], frame);
  case Kind::Dim:
    if (frame.module && settings.isDeclared(name))
      return setting(stmt, name.str());
    return evaluateAll("dim", stmt.values, frame).add(frame.depth).add(name);
  case Kind::Param:
  case Kind::DrawnParam:
    if (!trains)
      return Digest("param").add(name).add(evaluate(stmt.values[0], frame));
    return evaluateAll(stmt.kind == Kind::Param ? "param" : "drawn", stmt.values, frame)
        .add(name)
        .add(stmt.marks.size());
  case Kind::Memory:
    return evaluateAll("memory", stmt.values, frame).add(name);
  case Kind::Assign:
    return assigned(stmt, position, frame);
  case Kind::Block:
    return block(stmt, frame);
  case Kind::Stage: {
    Frame inner = open(stmt.body, &stmt, frame);
    return signature(stmt, inner).add(name);
  }
  default:
    return function(stmt, frame);
  }
}

/// The parameters of an instance are stored under its name, so that counts.
Digest Digester::assigned(const Stmt &stmt, size_t position, Frame &frame) {
  llvm::StringRef name = stmt.names[position].text;
  const Expr &source = stmt.values[0];
  Digest digest = evaluate(source, frame);
  bool mayMakeInstances =
      source.kind == Expr::Kind::Call || source.kind == Expr::Kind::List || source.isOperator("*");
  if (frame.module && frame.module->scope) {
    Value value = frame.module->scope->bindings.lookup(name).value;
    mayMakeInstances &=
        std::holds_alternative<Instance>(value) || std::holds_alternative<ListPtr>(value);
  }
  if (mayMakeInstances)
    digest.add(name);
  if (stmt.names.size() > 1 && !(mayMakeInstances && source.kind == Expr::Kind::Call))
    digest.add(position);
  return digest;
}

Digest Digester::function(const Stmt &stmt, Frame &parent) {
  Frame frame = open(stmt.body, &stmt, parent);
  Digest digest = signature(stmt, frame);
  Effects effects;
  execute(stmt.body, frame, effects);
  return digest.add("fn").addAll(effects);
}

Digest Digester::block(const Stmt &stmt, Frame &parent) {
  Frame frame = open(stmt.body, &stmt, parent);
  Digest digest = signature(stmt, frame).add("block");
  return digest.add(namedMembers(frame));
}

Digest Digester::namedMembers(Frame &frame) {
  Digest digest("members");
  for (llvm::StringRef name : std::vector(members.begin(), members.end()))
    if (frame.values.contains(name) || frame.declarations->contains(name))
      digest.add(name).add(*lookUp(name, frame));
  return digest;
}

} // namespace weft::frontend
