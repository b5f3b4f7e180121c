#pragma once

#include "editor/lsp/Findings.h"
#include "frontend/check/Compilation.h"

namespace weft::editor {

/// The texts of an editor's open files, by their real paths.
using Buffers = std::map<std::filesystem::path, llvm::StringRef>;

/// One check of an open file as it is now, with the default settings. It may have any errors.
class Analysis {
public:
  Analysis(const std::string &path, const std::string &libraryFolder, const Buffers &buffers);

  const frontend::SourceFile &file() const { return *own; }
  /// Whether it has read the file at this real path.
  bool reads(const std::filesystem::path &path) const;
  /// The file that `use` names. It is read now if the check did not get that far.
  const frontend::Module *usedBy(const frontend::Stmt &use);

  frontend::SourceOptions options;
  mlir::MLIRContext mlirContext{mlir::MLIRContext::Threading::DISABLED};
  Findings findings;
  frontend::Compilation compilation;
  std::vector<frontend::Diagnostic> errors;
  /// Those that parse. A schedule has none.
  llvm::ArrayRef<frontend::Stmt> statements;

private:
  void checkSchedule();
  void checkModel(const Buffers &buffers);

  /// What the editor holds changes under an analysis that is kept.
  std::deque<std::string> texts;
  frontend::SourceFile schedule;
  const frontend::SourceFile *own = &schedule;
};

} // namespace weft::editor
