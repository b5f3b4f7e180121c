#include "editor/lsp/Analysis.h"

#include "frontend/ScheduleFile.h"

namespace weft::editor {

using namespace frontend;

Analysis::Analysis(const std::string &path, const std::string &libraryFolder,
                   const Buffers &buffers)
    : options{.path = path, .libraryFolder = libraryFolder}, compilation(mlirContext, options) {
  // The check of a model reports again what is wrong with the text as a whole.
  Diagnostics ignored;
  schedule = {path, cleanText(buffers.at(realPath(path)), path, ignored).value_or("")};
  if (isSchedule(schedule))
    checkSchedule();
  else
    checkModel(buffers);
}

void Analysis::checkSchedule() {
  Diagnostics &diagnostics = compilation.diagnostics;
  diagnostics.passes([&] { parseScheduleTokens(schedule, diagnostics); });
  errors = diagnostics.all();
}

void Analysis::checkModel(const Buffers &buffers) {
  for (const auto &[open, text] : buffers)
    compilation.modules.unsaved[open] = texts.emplace_back(text);
  bool parses = compilation.diagnostics.passes([&] { compilation.modules.main(); });
  errors = compilation.diagnostics.all();
  Module &main = compilation.modules.main();
  own = &main.file;
  statements = main.statements;

  // While a line is half typed, the others still have dimensions, but their errors may be false.
  main.broken = false;
  compilation.evaluator.observer = &findings;
  compilation.compile();
  if (parses)
    errors = compilation.diagnostics.all();
}

bool Analysis::reads(const std::filesystem::path &path) const {
  return llvm::any_of(compilation.modules.all,
                      [&](const Module &module) { return realPath(module.file.path) == path; });
}

const Module *Analysis::usedBy(const Stmt &use) {
  const Module *module = nullptr;
  compilation.diagnostics.passes(
      [&] { module = compilation.modules.find(use.values[0].text, *use.range.file); });
  return module;
}

} // namespace weft::editor
