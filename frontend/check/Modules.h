#pragma once

#include "frontend/SourceOptions.h"
#include "frontend/emit/Context.h"

#include <filesystem>

namespace weft::frontend {

struct Module {
  SourceFile file;
  std::vector<Stmt> statements;
  /// Whether it could not be read or parsed, which has been reported.
  bool broken = false;
  /// Set once its declarations begin to run.
  Scope *scope = nullptr;
  bool declared = false;
  /// Its tasks, and its checkpoint block.
  std::vector<const Stmt *> directives;

  std::string name() const { return printable(std::filesystem::path(file.path).stem().string()); }
};

/// The same for every way to a file, which need not exist.
std::filesystem::path realPath(const std::filesystem::path &path);

/// Finds, reads and parses source files, each once.
class Modules {
public:
  Modules(const SourceOptions &options, Diagnostics &diagnostics)
      : options(options), diagnostics(diagnostics) {}

  Module &main() { return load(options.path, /*inLibrary=*/false); }
  /// What `use name` means in `user`: a file beside it, or else one of the library.
  Module *find(llvm::StringRef name, const SourceFile &user);
  Module &holding(const Range &range);

  /// An editor's texts, which take the place of the files at these real paths.
  std::map<std::filesystem::path, llvm::StringRef> unsaved;
  /// In the order of first use.
  std::deque<Module> all;
  /// Those whose declarations have run, each after the files that it uses.
  std::vector<const Module *> declared;
  /// The file of each `use` that has run.
  llvm::DenseMap<const Stmt *, const Module *> used;

private:
  Module &load(const std::filesystem::path &path, bool inLibrary);
  bool exists(const std::filesystem::path &path) const;

  const SourceOptions &options;
  Diagnostics &diagnostics;
  std::map<std::filesystem::path, Module *> byPath;
};

} // namespace weft::frontend
