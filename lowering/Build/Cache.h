#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <filesystem>

namespace weft {

using Path = std::filesystem::path;

/// Files kept under a hash of all that they were made from. An entry appears whole or not at all,
/// so builds may share a cache, and may be killed.
class Cache {
public:
  /// `tools` are the files of the compiler itself: when one changes, so does every key.
  Cache(Path folder, llvm::ArrayRef<Path> tools);

  Path entry(llvm::StringRef kind, llvm::ArrayRef<llvm::StringRef> ingredients) const;

  /// A name beside `path`, for this process to write and then rename to `path`.
  static Path draftOf(const Path &path);

private:
  Path folder;
  std::string identity;
};

} // namespace weft
