#include "runtime/weights/StoredTokenizer.h"

namespace weft::runtime {

Path StoredTokenizer::mainFileIn(const Path &folder) {
  for (const char *name : {kJsonFile, kSentencePieceFile})
    if (isPresent(folder / name))
      return folder / name;
  return {};
}

std::shared_ptr<const StoredTokenizer> StoredTokenizer::readIn(const Path &folder) {
  Path main = mainFileIn(folder);
  if (main.empty())
    return nullptr;
  Files files = {{main.filename(), readFile(main)}};
  for (const char *name : {kCleanupFile, kTokensFile})
    if (isPresent(folder / name))
      files[name] = readFile(folder / name);
  return std::make_shared<StoredTokenizer>(std::move(files));
}

void StoredTokenizer::saveIn(const Path &folder) const {
  for (const char *name : kStoredFiles)
    if (auto file = stored.find(name); file != stored.end())
      writeFile(folder / name, file->second);
    else
      remove(folder / name);
}

} // namespace weft::runtime
