#pragma once

#include "runtime/support/Messages.h"

#include "llvm/Support/FileUtilities.h"

namespace weft::tools {

/// One that has a name, for other programs.
class TemporaryFile {
public:
  explicit TemporaryFile(llvm::StringRef suffix) {
    if (std::error_code error = llvm::sys::fs::createTemporaryFile("weft", suffix, name))
      runtime::fail("cannot make a temporary file: {}", error.message());
    remover.setFile(name);
  }

  std::string path() const { return name.str().str(); }

private:
  llvm::SmallString<128> name;
  llvm::FileRemover remover;
};

} // namespace weft::tools
