#include "tools/weft/Installation.h"

#include "runtime/support/Files.h"
#include "runtime/support/Messages.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

#include <sstream>
#include <sys/stat.h>
#include <unistd.h>

namespace weft::tools {

namespace {

constexpr const char *kThisProgram = "/proc/self/exe", *kCudaArchive = "libWeftCuda.a";

/// The runtime's libraries that every target links. It takes only what its part tables reach.
constexpr std::array kLayers = {"libWeftProgram.a", "libWeftCommands.a", "libWeftPredict.a",
                                "libWeftTrain.a",   "libWeftData.a",     "libWeftText.a",
                                "libWeftIo.a",      "libWeftNative.a",   "libWeftCore.a"};

Path prefix() { return std::filesystem::canonical(kThisProgram).parent_path().parent_path(); }

Path privateLibraries() { return prefix() / "lib/weft"; }

void checkPackages() {
  std::istringstream lines(runtime::readFile(sharedFolder() / "packages.txt"));
  std::string missing;
  for (std::string line, when, package, file; std::getline(lines, line);)
    if (std::istringstream(line) >> when >> package >> file && when == "run" && !exists(Path(file)))
      missing += " " + package;
  if (!missing.empty())
    runtime::fail("Weft needs Debian 12 packages that are missing. With bookworm-security among "
                  "apt's sources, this installs them: sudo apt-get install{}",
                  missing);
}

} // namespace

const char *version() { return WEFT_VERSION; }

Path sharedFolder() { return prefix() / "share/weft"; }

/// In a build folder this is a link, and messages should name the source.
Path standardLibrary() { return canonical(sharedFolder() / "stdlib"); }

Path checkpointHelper() { return sharedFolder() / "checkpoints.py"; }

std::string defaultPython() {
  Path environment = privateLibraries() / "venv";
  return exists(environment) ? canonical(environment) / "bin/python" : "python3";
}

Toolchain toolchainFor(const Target &target) {
  checkPackages();
  bool isForeign = target.features().arm;
  Path folder = isForeign ? privateLibraries() / "arm64" : privateLibraries();
  Toolchain toolchain{.compiler = kThisProgram,
                      .linker = WEFT_LINKER,
                      .flags = {"-fuse-ld=lld", "-L" + folder.string()},
                      .libraries = {"-l:libutf8proc.a", "-l:libpcre2-8.a", "-pthread",
                                    "-Wl,--gc-sections,--as-needed", "-l:libz.so.1",
                                    WEFT_SANITIZER_FLAG},
                      .partTablesFor = runtime::partTablesFor};
  // These come first, so that theirs is the engine that is linked.
  if (target.isGpu())
    toolchain.archives = {folder /
                              (target.backend == Backend::Cuda ? kCudaArchive : "libWeftOpenCl.a"),
                          folder / "libWeftGpu.a"};
  for (const char *archive : kLayers)
    toolchain.archives.push_back(folder / archive);
  if (isForeign)
    toolchain.flags.insert(toolchain.flags.end(), {std::string("--target=") + target.triple(),
                                                   "--sysroot=" + folder.string() + "-sysroot"});
  return toolchain;
}

Toolchain toolchainForLibrary(Toolchain whole, llvm::ArrayRef<std::string> functions) {
  // Sections that stayed in their groups would be merged with those of another model.
  // Unused ones are left for the final link to drop, since here LLD would drop the unwind tables
  // too.
  whole.flags.insert(whole.flags.end(), {"-r", "-nostdlib", "-Wl,--force-group-allocation"});
  for (const std::string &function : functions)
    whole.flags.push_back("-uweft_" + function);
  whole.archives.push_back(whole.archives.back().parent_path() / "libWeftLibrary.a");
  std::erase_if(whole.libraries, [](const std::string &flag) { return !flag.ends_with(".a"); });
  return whole;
}

void checkRuntime(const Toolchain &toolchain) {
  for (const Path &archive : toolchain.archives) {
    if (archive.filename() == kCudaArchive && !exists(archive))
      runtime::fail("this weft was built without the CUDA toolkit's headers; install the toolkit, "
                    "or name its folder in CUDA_HOME, and build weft again");
    if (Path ofHost = privateLibraries() / archive.filename();
        archive != ofHost &&
        (!exists(archive) || last_write_time(archive) < last_write_time(ofHost)))
      runtime::fail("the runtime for AArch64 is {}; in Weft's source folder, this builds it: "
                    "scripts/arm64 build",
                    exists(archive) ? "out of date" : "missing");
  }
}

Path defaultCacheFolder() {
  llvm::SmallString<128> folder;
  if (!llvm::sys::path::cache_directory(folder))
    llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
  return Path(folder.str().str()) / "weft";
}

Path writableCacheFolder(const Path &wanted) {
  if (Cache::isWritable(wanted))
    return wanted;
  Path spare =
      std::filesystem::temp_directory_path() / runtime::formatted("weft-cache-{}", geteuid());
  // Programs run from there, so no other user may have made it or be able to change it.
  mkdir(spare.c_str(), S_IRWXU);
  struct stat status{};
  if (lstat(spare.c_str(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IFMT | S_IWGRP | S_IWOTH)) != S_IFDIR || !Cache::isWritable(spare))
    runtime::fail("{}: the build cache cannot be written; name another with --cache",
                  wanted.string());
  runtime::notice("the build cache {} cannot be written, so {} is used", wanted.string(),
                  spare.string());
  return spare;
}

} // namespace weft::tools
