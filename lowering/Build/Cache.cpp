#include "lowering/Build/Cache.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FormatVariadic.h"

#include <unistd.h>

namespace weft {

namespace fs = std::filesystem;

Cache::Cache(Path folder, llvm::ArrayRef<Path> tools) : folder(std::move(folder)) {
  for (const Path &tool : tools)
    identity += llvm::formatv("{0} {1} ", fs::file_size(tool),
                              fs::last_write_time(tool).time_since_epoch().count());
}

Path Cache::entry(llvm::StringRef kind, llvm::ArrayRef<llvm::StringRef> ingredients) const {
  llvm::BLAKE3 hash;
  hash.update(identity);
  for (llvm::StringRef ingredient : ingredients) {
    hash.update(std::to_string(ingredient.size()) + ":");
    hash.update(ingredient);
  }
  fs::create_directories(folder / kind.str());
  return folder / kind.str() / llvm::toHex(hash.final<16>(), /*LowerCase=*/true);
}

Path Cache::draftOf(const Path &path) {
  return path.string() + ".draft-" + std::to_string(getpid());
}

} // namespace weft
