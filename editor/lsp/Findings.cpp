#include "editor/lsp/Findings.h"

namespace weft::editor {

using namespace frontend;

/// A loop's counter has a value for each iteration.
static constexpr size_t kMostMeanings = 4;

/// Empty for what its signature or its size says more about.
static std::string spellMeaning(llvm::StringRef name, const Value &value) {
  if (std::string type = spellType(value); !type.empty())
    return (name + ": " + type).str();
  if (const auto *text = std::get_if<std::string>(&value))
    return (name + " = \"" + *text + "\"").str();
  if (std::optional<std::string> constant = spellConstant(value))
    return (name + " = " + *constant).str();
  if (const auto *dim = std::get_if<DimAttr>(&value))
    return spell(*dim) == name ? "" : (name + " = " + spell(*dim)).str();
  if (std::holds_alternative<Closure>(value) || std::holds_alternative<const Builtin *>(value) ||
      std::holds_alternative<Poison>(value))
    return "";
  return (name + "  # " + describe(value)).str();
}

static const Stmt *callableOf(const Value &value) {
  if (const auto *closure = std::get_if<Closure>(&value))
    return closure->declaration;
  const auto *instance = std::get_if<Instance>(&value);
  if (!instance || instance->members->instantiation.empty())
    return nullptr;
  return instance->members->instantiation.back().callee.declaration;
}

Findings::Finding &Findings::note(Name name, const Value &value) {
  Finding &finding =
      findings.try_emplace(name.text.data(), Finding{.name = name, .callable = callableOf(value)})
          .first->second;
  if (finding.hasMoreMeanings)
    return finding;
  std::string meaning = spellMeaning(name.text, value);
  if (!meaning.empty() && !llvm::is_contained(finding.meanings, meaning)) {
    finding.hasMoreMeanings = finding.meanings.size() == kMostMeanings;
    if (finding.hasMoreMeanings)
      return finding;
    finding.meanings.push_back(std::move(meaning));
  }
  for (DimAttr dim : dimsIn({value, {}}))
    if (DimAttr plain = withCopy(dim, 0); !llvm::is_contained(finding.dims, plain))
      finding.dims.push_back(plain);
  return finding;
}

void Findings::used(Name name, const Value &value, Range binding) {
  if (Finding &finding = note(name, value); !finding.binding.file)
    finding.binding = binding;
}

const Findings::Finding *Findings::find(const char *cursor) const {
  auto after = findings.upper_bound(cursor);
  if (after == findings.begin())
    return nullptr;
  const Finding &finding = std::prev(after)->second;
  return touches(cursor, finding.name.text) ? &finding : nullptr;
}

} // namespace weft::editor
