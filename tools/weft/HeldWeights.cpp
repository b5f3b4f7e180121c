#include "tools/weft/HeldWeights.h"

#include "runtime/support/Messages.h"
#include "runtime/weights/StoredTokenizer.h"
#include "runtime/weights/Weights.h"

namespace weft::tools {

std::vector<runtime::Path> filesToHold(const runtime::Path &folder) {
  using namespace runtime;
  if (!exists(folder / kWeightsFile) || !exists(folder / kConfigFile))
    fail("{}: is not a folder with {} and {}, such as a run or an import", folder.string(),
         kWeightsFile, kConfigFile);
  if (Weights(folder).base())
    fail("{}: these weights are an adapter's, and need their base; 'weft merge' joins the two",
         folder.string());
  std::vector<Path> files = {folder / kWeightsFile, folder / kConfigFile,
                             folder / kVocabulariesFile};
  for (const char *name : StoredTokenizer::kStoredFiles)
    files.push_back(folder / name);
  std::erase_if(files, [](const Path &file) { return !exists(file); });
  return files;
}

} // namespace weft::tools
