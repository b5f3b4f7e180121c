#include "editor/lsp/Hover.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::editor {

using namespace frontend;

static std::string spellDimension(const DimensionTable &table, DimAttr dim) {
  const Dimension &dimension = table[dim];
  std::string start = "dim " + spell(dim);
  switch (dimension.kind) {
  case Dimension::Kind::PerExample:
    return start + "  # a size for each example";
  case Dimension::Kind::Computed:
    return start + "  # its size follows from others";
  case Dimension::Kind::Learned:
    return start + " = learned";
  case Dimension::Kind::Memory:
    return start + " = memory(" + std::to_string(dimension.limit) + ")";
  case Dimension::Kind::Subset:
    return start + "  # a subset of " + spell(dimension.whole);
  case Dimension::Kind::Formula:
    break;
  }
  return start + (dimension.size.isConstant() ? " = " : "  # its size is ") +
         dimension.size.spell();
}

static std::string spellBuiltin(const Builtin &builtin) {
  std::string arguments = builtin.slots.empty() ? "" : "(" + llvm::join(builtin.slots, ", ") + ")";
  return builtin.name.str() + arguments + "  # built in";
}

/// The text before the line that `range` starts on.
static llvm::StringRef textAbove(Range range) {
  llvm::StringRef before = llvm::StringRef(range.file->text).take_front(range.begin);
  return before.take_front(before.rfind('\n') + 1);
}

static llvm::StringRef lineOf(Range range) {
  return llvm::StringRef(range.file->text).substr(textAbove(range).size()).split('\n').first.trim();
}

/// The lines of comment just above a definition.
static std::vector<std::string> commentOn(Range definition) {
  std::vector<std::string> lines;
  for (llvm::StringRef above = textAbove(definition); above.consume_back("\n");) {
    llvm::StringRef line = above.substr(above.rfind('\n') + 1);
    if (!line.ltrim().starts_with("#"))
      break;
    lines.push_back(line.trim().str());
    above = above.drop_back(line.size());
  }
  std::ranges::reverse(lines);
  return lines;
}

static std::vector<std::string> spellFinding(const Findings::Finding &finding,
                                             const DimensionTable &table) {
  std::vector<std::string> lines = finding.meanings;
  if (finding.hasMoreMeanings)
    lines.emplace_back("# and others");
  for (DimAttr dim : finding.dims)
    lines.push_back(spellDimension(table, dim));
  return lines;
}

std::string describeSymbol(const Analysis &analysis, const Symbol &symbol) {
  std::vector<std::string> lines;
  if (symbol.finding)
    lines = spellFinding(*symbol.finding, analysis.compilation.context.dims);
  if (symbol.callable) {
    llvm::append_range(lines, commentOn(symbol.callable->range));
    lines.push_back(symbol.callable->signature.text().str());
  }
  if (lines.empty() && !symbol.definition.file)
    if (const Builtin *builtin = analysis.compilation.evaluator.findBuiltin(symbol.range.text()))
      lines.push_back(spellBuiltin(*builtin));
  if (lines.empty() && symbol.definition.file)
    lines.push_back(lineOf(symbol.definition).str());
  // No line of Weft begins with a backtick, so none can close the fence.
  return lines.empty() ? "" : "```weft\n" + llvm::join(lines, "\n") + "\n```";
}

} // namespace weft::editor
