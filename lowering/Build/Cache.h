#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <filesystem>

namespace weft {

using Path = std::filesystem::path;

/// Files kept under a hash of all that they were made from. An entry appears whole or not at all,
/// and has a checksum beside it, so builds may share a cache, be killed, or find it damaged.
class Cache {
public:
  /// `tools` are the files of the compiler itself: when one changes, so does every key.
  Cache(Path folder, llvm::ArrayRef<Path> tools);

  /// Whether entries can be added to a cache in `folder`, which this creates if need be.
  static bool isWritable(const Path &folder);

  Path entry(llvm::StringRef kind, llvm::ArrayRef<llvm::StringRef> ingredients) const;
  /// Whether an entry is there, as it was published. Asking counts as a use.
  static bool holds(const Path &entry);

  /// Removes what was used longest ago, until the entries take at most `bytes`. Those of the last
  /// hour stay, since another build may be about to link or run them.
  void trim(uintmax_t bytes) const;

  /// A name beside `path`, for this process to write and then publish as `path`.
  static Path draftOf(const Path &path);
  static std::error_code publish(const Path &draft, const Path &entry);

  static constexpr llvm::StringLiteral kKernels = "kernels", kPrograms = "programs";

private:
  Path folder;
  std::string identity;
};

} // namespace weft
