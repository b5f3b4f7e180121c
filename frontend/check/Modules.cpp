#include "frontend/check/Modules.h"

#include "frontend/syntax/Parser.h"

namespace weft::frontend {

namespace fs = std::filesystem;

/// The same for every way to a file. A path that cannot be resolved is reported when it is read.
static fs::path resolve(const fs::path &path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  return error ? path : real;
}

Module &Modules::load(const fs::path &path, bool inLibrary) {
  Module *&known = byPath[resolve(path)];
  if (known)
    return *known;
  Module &module = *(known = &all.emplace_back());
  size_t errors = diagnostics.count();
  module.file = {path, readText(path, inLibrary ? "" : options.encoding, diagnostics).value_or(""),
                 inLibrary};
  module.statements = parse(module.file, diagnostics);
  module.broken = diagnostics.count() > errors;
  return module;
}

Module *Modules::find(llvm::StringRef name, const SourceFile &user) {
  std::error_code error;
  std::string file = name.str() + ".weft";
  // A link has the siblings of the file that it leads to.
  fs::path own = fs::is_symlink(user.path, error) ? resolve(user.path) : fs::path(user.path);
  fs::path sibling = own.parent_path() / file;
  fs::path inLibrary = fs::path(options.libraryFolder) / file;
  if (!user.inLibrary && fs::exists(sibling, error) &&
      (sibling != own || !fs::exists(inLibrary, error)))
    return &load(sibling, /*inLibrary=*/false);
  return fs::exists(inLibrary, error) ? &load(inLibrary, /*inLibrary=*/true) : nullptr;
}

Module &Modules::holding(const Range &range) {
  return *llvm::find_if(all, [&](const Module &module) { return &module.file == range.file; });
}

} // namespace weft::frontend
