#include "editor/lsp/Problems.h"

#include "editor/lsp/Positions.h"

namespace weft::editor {

using namespace frontend;

/// `place` is a path, perhaps with a line's number.
static bool liesIn(llvm::StringRef place, const SourceFile &file) {
  return place.consume_front(file.path) && (place.empty() || place.starts_with(":"));
}

/// The first `use` among `statements` from which the file at `place` is reached.
static const Stmt *findUseLeadingTo(llvm::StringRef place, llvm::ArrayRef<Stmt> statements,
                                    Analysis &analysis, llvm::DenseSet<const Module *> &seen) {
  const Stmt *found = nullptr;
  for (const Stmt &top : statements)
    top.walkScope([&](const Stmt &stmt) {
      const Module *used = !found && stmt.kind == Stmt::Kind::Use ? analysis.usedBy(stmt) : nullptr;
      if (used && seen.insert(used).second &&
          (liesIn(place, used->file) || findUseLeadingTo(place, used->statements, analysis, seen)))
        found = &stmt;
    });
  return found;
}

static Range placeInOwnFile(const Diagnostic &error, Analysis &analysis) {
  const SourceFile *own = &analysis.file();
  if (liesIn(error.place, *own))
    return error.range.file ? error.range : Range{own};
  for (const Note &note : error.notes)
    if (note.range.file == own)
      return note.range;
  llvm::DenseSet<const Module *> seen;
  const Stmt *use = findUseLeadingTo(error.place, analysis.statements, analysis, seen);
  return use ? use->values[0].range : Range{own};
}

/// LLVM's `Diagnostic` has no field for the code.
static llvm::json::Value toProblem(const Diagnostic &error, Analysis &analysis) {
  std::string message = error.message;
  Notes notes = error.notes;
  if (!liesIn(error.place, analysis.file())) {
    message.insert(0, "in " + std::filesystem::path(error.place).filename().string() + ": ");
    if (error.range.file)
      notes.insert(notes.begin(), {error.range, "the error is here"});
  }
  llvm::json::Array related;
  for (const Note &note : notes)
    related.push_back(
        llvm::json::Object{{"location", locationOf(note.range)}, {"message", note.message}});
  return llvm::json::Object{{"range", toProtocol(placeInOwnFile(error, analysis))},
                            {"severity", static_cast<int>(llvm::lsp::DiagnosticSeverity::Error)},
                            {"source", "weft"},
                            {"code", nameOf(error.fault)},
                            {"message", message},
                            {"relatedInformation", std::move(related)}};
}

llvm::json::Array listProblems(Analysis &analysis) {
  llvm::json::Array problems;
  for (const Diagnostic &error : analysis.errors)
    problems.push_back(toProblem(error, analysis));
  return problems;
}

} // namespace weft::editor
