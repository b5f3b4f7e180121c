#include "editor/lsp/Analysis.h"

#include "frontend/ScheduleFile.h"

namespace weft::editor {

using namespace frontend;

Analysis::Analysis(const std::string &path, const std::string &libraryFolder,
                   const Buffers &buffers)
    : options{.path = path, .libraryFolder = libraryFolder}, compilation(mlirContext, options) {
  Diagnostics &diagnostics = compilation.diagnostics;
  // The check of a model reports again what is wrong with the text as a whole.
  Diagnostics ignored;
  schedule = {path, cleanText(buffers.at(realPath(path)), path, ignored).value_or("")};
  if (isSchedule(schedule)) {
    diagnostics.passes([&] { parseScheduleTokens(schedule, diagnostics); });
  } else {
    for (const auto &[open, text] : buffers)
      compilation.modules.unsaved[open] = texts.emplace_back(text);
    compilation.evaluator.observer = &findings;
    compilation.compile();
    own = &compilation.modules.main().file;
    statements = compilation.modules.main().statements;
  }
  errors = diagnostics.all();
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
