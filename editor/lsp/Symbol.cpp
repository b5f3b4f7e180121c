#include "editor/lsp/Symbol.h"

#include "frontend/syntax/NameWalk.h"

namespace weft::editor {

using namespace frontend;

namespace {

/// Finds the name at a place in a file, and its declaration by the rules of scope.
class NameFinder : public NameWalk {
public:
  NameFinder(llvm::ArrayRef<Stmt> file, const char *cursor) : cursor(cursor) { walk(file); }

  llvm::StringRef mention;
  Declaration found;

private:
  void visitDeclaration(const Declaration &declaration) override {
    if (touches(cursor, declaration.name.text)) {
      mention = declaration.name.text;
      found = declaration;
    }
  }

  void visitUse(const Expr &name) override {
    if (touches(cursor, name.text)) {
      mention = name.text;
      found = visible.lookup(name.text);
    }
  }

  const char *cursor;
};

/// Visits the statements in a file's own scope.
void walkFile(llvm::ArrayRef<Stmt> file, llvm::function_ref<void(const Stmt &)> visit) {
  for (const Stmt &stmt : file)
    stmt.walkScope(visit);
}

/// A name's node also spans its primes, its owner or the string that it is in.
Range rangeOfMention(const SourceFile &file, llvm::StringRef mention) {
  auto begin = static_cast<uint32_t>(mention.begin() - file.text.data());
  return {&file, begin, static_cast<uint32_t>(begin + mention.size())};
}

Declaration declarationIn(const Module &module, llvm::StringRef wanted) {
  Declaration first;
  walkFile(module.statements, [&](const Stmt &stmt) {
    for (const Name &name : stmt.names)
      if (name.text == wanted && !first.statement)
        first = {name, &stmt};
  });
  return first;
}

Declaration followUses(Analysis &analysis, Declaration declaration) {
  // Files that use each other would lead round for ever.
  for (int hops = 0; hops < kMaxNesting && declaration.statement->kind == Stmt::Kind::Use; ++hops) {
    const Module *module = analysis.usedBy(*declaration.statement);
    Declaration next = module ? declarationIn(*module, declaration.name.text) : Declaration();
    if (!next.statement)
      break;
    declaration = next;
  }
  return declaration;
}

std::optional<Symbol> findModuleName(Analysis &analysis, const char *cursor) {
  std::optional<Symbol> symbol;
  walkFile(analysis.statements, [&](const Stmt &stmt) {
    if (stmt.kind == Stmt::Kind::Use && touches(cursor, stmt.values[0].text))
      if (const Module *module = analysis.usedBy(stmt))
        symbol = {.range = stmt.values[0].range, .definition = {&module->file}};
  });
  return symbol;
}

} // namespace

std::optional<Symbol> findSymbol(Analysis &analysis, size_t offset) {
  const char *cursor = analysis.file().text.data() + offset;
  const Findings::Finding *finding = analysis.findings.find(cursor);
  NameFinder finder(analysis.statements, cursor);
  if (!finding && finder.mention.empty())
    return findModuleName(analysis, cursor);

  Symbol symbol{.range =
                    rangeOfMention(analysis.file(), finding ? finding->name.text : finder.mention),
                .finding = finding};
  Declaration declaration = finder.found;
  // The check knows more than the scopes do: members, and which of several assignments counts.
  if (finding && finding->binding.file) {
    const Module &module = analysis.compilation.modules.holding(finding->binding);
    declaration = NameFinder(module.statements, finding->binding.text().begin()).found;
  }
  if (declaration.statement) {
    auto [name, statement] = followUses(analysis, declaration);
    symbol.definition = name.range;
    if (statement->signature.file && statement->name().data() == name.text.data())
      symbol.callable = statement;
  }
  if (finding && finding->callable)
    symbol.callable = finding->callable;
  return symbol;
}

} // namespace weft::editor
