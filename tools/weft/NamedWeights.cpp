#include "tools/weft/NamedWeights.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Output.h"
#include "runtime/weights/Weights.h"
#include "tools/weft/ForeignFolder.h"
#include "tools/weft/Import.h"
#include "tools/weft/Installation.h"
#include "tools/weft/ShippedModels.h"

#include "llvm/ADT/ScopeExit.h"

namespace weft::tools {
namespace {

namespace fs = std::filesystem;

bool isOfWeft(const Path &folder) {
  Path config = folder / runtime::kConfigFile;
  if (!exists(config))
    return !exists(folder / kAdapterConfigFile);
  return runtime::readJsonObject(config).value("format", runtime::Json()) == "weft";
}

/// A name on the hub stays what it was when it was first used. A folder is known by its files.
std::string keyOf(const std::string &checkpoint) {
  if (!is_directory(Path(checkpoint)))
    return checkpoint;
  std::set<std::string> lines = {fs::canonical(checkpoint)};
  for (auto entry = fs::recursive_directory_iterator(checkpoint); entry != fs::end(entry);
       ++entry) {
    if (entry.depth() > 0 || entry->path().filename().string().starts_with('.'))
      entry.disable_recursion_pending();
    if (entry->is_regular_file())
      lines.insert(runtime::formatted(
          "{} {} {}", entry->path().lexically_relative(checkpoint).string(), entry->file_size(),
          entry->last_write_time().time_since_epoch().count()));
  }
  return runtime::formatted("{}", fmt::join(lines, "\n"));
}

} // namespace

bool namesWeights(const std::string &given) {
  return is_directory(Path(given)) ||
         (isHubName(given) && !given.ends_with(".weft") && !given.ends_with(".mlir"));
}

std::string weightsFor(const std::string &given, const Path &cacheFolder,
                       const std::string &python) {
  if (!namesWeights(given) || (is_directory(Path(given)) && isOfWeft(given)))
    return given;
  std::string name = is_directory(Path(given)) ? fs::canonical(given).filename().string() : given;
  std::ranges::replace(name, '/', '-');
  Path folder = writableCacheFolder(cacheFolder) / "models" /
                runtime::formatted("{:.80}-{}", name, runtime::checksumOf(keyOf(given)));
  if (exists(folder / runtime::kConfigFile))
    return folder;
  // It appears whole or not at all.
  Path draft = Cache::draftOf(folder);
  std::error_code error;
  llvm::scope_exit removeDraft([&] { fs::remove_all(draft, error); });
  if (importCheckpoint({.source = {.libraryFolder = standardLibrary()},
                        .checkpoint = given,
                        .output = draft,
                        .shownAs = folder,
                        .python = python,
                        .cacheFolder = cacheFolder}) != 0)
    runtime::fail("{}: could not be imported", given);
  fs::rename(draft, folder, error);
  if (!exists(folder / runtime::kConfigFile))
    runtime::fail("{}: cannot write: {}; remove it", folder.string(), error.message());
  return folder;
}

std::string takeModelFromWeights(Request &request, const std::string &python) {
  if (!request.source.configFolder.empty())
    runtime::fail<runtime::UsageError>("{} gives the settings, so --config has no place",
                                       request.source.path);
  std::string weights = weightsFor(request.source.path, request.build.cacheFolder, python);
  request.source.path = shippedModelOf(weights);
  return request.source.configFolder = weights;
}

void implyWeights(Request &request, const std::string &weights) {
  std::vector<std::string> &words = request.arguments;
  if (words.empty() || words.front().starts_with('-'))
    return;
  for (const std::string &word : llvm::ArrayRef(words).take_front(2))
    request.source.mentioned.push_back(word);
  // That command runs on the task that generates.
  if (words.front() == "chat")
    request.source.mentioned.emplace_back("generate");
  if (llvm::none_of(words,
                    [](llvm::StringRef word) { return word.split('=').first == "--weights"; }))
    words.push_back("--weights=" + weights);
}

} // namespace weft::tools
