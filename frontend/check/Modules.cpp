#include "frontend/check/Modules.h"

#include "frontend/syntax/Parser.h"

namespace weft::frontend {

namespace fs = std::filesystem;

fs::path realPath(const fs::path &path) {
  // A path that cannot be resolved is reported when it is read.
  std::error_code error;
  fs::path real = fs::weakly_canonical(path, error);
  return error ? path : real;
}

bool Modules::exists(const fs::path &path) const {
  std::error_code error;
  return fs::exists(path, error) || unsaved.contains(realPath(path));
}

Module &Modules::load(const fs::path &path, bool inLibrary) {
  fs::path real = realPath(path);
  Module *&known = byPath[real];
  if (known)
    return *known;
  Module &module = *(known = &all.emplace_back());
  size_t errors = diagnostics.count();
  std::optional<std::string> text =
      unsaved.contains(real) ? cleanText(unsaved.at(real), path, diagnostics)
                             : readText(path, inLibrary ? "" : options.encoding, diagnostics);
  module.file = {path, text.value_or(""), inLibrary};
  module.statements = parse(module.file, diagnostics);
  module.broken = diagnostics.count() > errors;
  return module;
}

Module *Modules::find(llvm::StringRef name, const SourceFile &user) {
  std::error_code error;
  std::string file = name.str() + ".weft";
  // A link has the siblings of the file that it leads to.
  fs::path own = fs::is_symlink(user.path, error) ? realPath(user.path) : fs::path(user.path);
  fs::path sibling = own.parent_path() / file;
  fs::path inLibrary = fs::path(options.libraryFolder) / file;
  if (!user.inLibrary && exists(sibling) && (sibling != own || !exists(inLibrary)))
    return &load(sibling, /*inLibrary=*/false);
  return exists(inLibrary) ? &load(inLibrary, /*inLibrary=*/true) : nullptr;
}

Module &Modules::holding(const Range &range) {
  return *llvm::find_if(all, [&](const Module &module) { return &module.file == range.file; });
}

} // namespace weft::frontend
