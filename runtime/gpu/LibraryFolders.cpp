#include "runtime/gpu/LibraryFolders.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <sstream>
#include <unistd.h>

namespace weft::runtime {

namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

/// A variable's folders, which colons separate.
Paths foldersIn(const char *variable) {
  const char *value = std::getenv(variable);
  std::istringstream list(value ? value : "");
  Paths folders;
  for (std::string folder; std::getline(list, folder, ':');)
    if (!folder.empty())
      folders.emplace_back(folder);
  return folders;
}

/// Those of the Python that this process is, of the active environments and of the first on the
/// `PATH`.
Paths pythonPrefixes() {
  Paths prefixes;
  auto addPrefixOf = [&](const fs::path &python) {
    prefixes.push_back(fs::absolute(python).lexically_normal().parent_path().parent_path());
    // An environment may see the packages of the Python that it links to.
    std::error_code error;
    if (fs::path target = fs::canonical(python, error); !error)
      prefixes.push_back(target.parent_path().parent_path());
  };
  if (fs::path self = program_invocation_name;
      self.has_parent_path() && self.filename().string().starts_with("python"))
    addPrefixOf(self);
  for (const char *variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    std::ranges::copy(foldersIn(variable), std::back_inserter(prefixes));
  Paths path = foldersIn("PATH");
  for (const char *name : {"python3", "python"}) {
    auto hasIt = [&](const fs::path &folder) { return access((folder / name).c_str(), X_OK) == 0; };
    if (auto folder = std::ranges::find_if(path, hasIt); folder != path.end())
      addPrefixOf(*folder / name);
  }
  for (const fs::path &home : foldersIn("HOME"))
    prefixes.push_back(home / ".local");
  return prefixes;
}

/// Where pip installs under a prefix, for any version of Python. Debian's uses `local`.
Paths packageFoldersUnder(const fs::path &prefix) {
  Paths folders;
  for (const char *libraries : {"lib", "lib64", "local/lib"}) {
    std::error_code error;
    for (fs::directory_iterator entry(prefix / libraries, error), end; entry != end;
         entry.increment(error))
      if (entry->path().filename().string().starts_with("python3"))
        folders.insert(folders.end(),
                       {entry->path() / "site-packages", entry->path() / "dist-packages"});
  }
  std::ranges::sort(folders);
  return folders;
}

} // namespace

std::vector<fs::path> cudaLibraryFolders() {
  Paths folders = foldersIn("LD_LIBRARY_PATH");
  auto addWheelsIn = [&](const Paths &packages) {
    for (const fs::path &folder : packages)
      folders.insert(folders.end(), {folder / "nvidia/cu13/lib", folder / "nvidia/cublas/lib"});
  };
  auto addToolkit = [&](const fs::path &root) {
    folders.insert(folders.end(), {root / "lib64", root / "lib"});
  };
  addWheelsIn(foldersIn("PYTHONPATH"));
  for (const fs::path &prefix : pythonPrefixes())
    addWheelsIn(packageFoldersUnder(prefix));
  for (const char *variable : {"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"})
    std::ranges::for_each(foldersIn(variable), addToolkit);
  folders.emplace_back();
  addToolkit("/usr/local/cuda");
  return folders;
}

} // namespace weft::runtime
