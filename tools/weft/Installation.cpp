#include "tools/weft/Installation.h"

#include "runtime/support/Files.h"
#include "runtime/support/Messages.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

#include <sys/stat.h>
#include <unistd.h>

namespace weft::tools {

namespace {

constexpr const char *kCudaArchive = "libWeftCuda.a";

/// The runtime's libraries that every target links. It takes only what its part tables reach.
constexpr std::array kLayers = {
    "libWeftProgram.a", "libWeftCommands.a", "libWeftServe.a", "libWeftPredict.a", "libWeftTrain.a",
    "libWeftData.a",    "libWeftText.a",     "libWeftIo.a",    "libWeftNative.a",  "libWeftCore.a"};

Path prefix() { return runtime::thisProgram().parent_path().parent_path(); }

Path privateLibraries() { return prefix() / "lib/weft"; }

/// Where the start files and the libraries of C and C++ are, beside the runtime's folder.
std::vector<std::string> systemFolders(bool isForeign) {
  if (!isForeign)
    return {"/lib/x86_64-linux-gnu", "/lib64", "/usr/lib"};
  std::string root = privateLibraries() / "arm64-sysroot";
  return {root + "/lib/aarch64-linux-gnu", root + "/usr/lib/aarch64-linux-gnu",
          root + "/usr/lib/gcc/aarch64-linux-gnu/12"};
}

} // namespace

const char *version() { return WEFT_VERSION; }

bool isBundle() { return WEFT_BUNDLE; }

Path sharedFolder() { return prefix() / "share/weft"; }

/// In a build folder this is a link, and messages should name the source.
Path standardLibrary() { return canonical(sharedFolder() / "stdlib"); }

Path checkpointHelper() { return sharedFolder() / "checkpoints.py"; }

std::string defaultPython() {
  Path environment = privateLibraries() / "venv";
  return exists(environment) ? canonical(environment) / "bin/python" : "python3";
}

Toolchain toolchainFor(const Target &target, bool isStatic) {
  if (isStatic && target.isGpu())
    runtime::fail<runtime::UsageError>(
        "--static is for a CPU, since a GPU's program has to open its driver");
  bool isForeign = target.features().arm;
  Path folder = isForeign ? privateLibraries() / "arm64" : privateLibraries();
  Toolchain toolchain{
      .compiler = runtime::thisProgram(),
      .output = isStatic ? Toolchain::Output::StaticProgram : Toolchain::Output::Program,
      .loader = isForeign ? "/lib/ld-linux-aarch64.so.1" : "/lib64/ld-linux-x86-64.so.2",
      .flags = {"-L" + folder.string()},
      .partTablesFor = runtime::partTablesFor};
  for (const std::string &system : systemFolders(isForeign))
    toolchain.flags.push_back("-L" + system);
  // These come first, so that theirs are the engine and the codecs that are linked.
  if (target.isGpu())
    toolchain.archives = {folder /
                              (target.backend == Backend::Cuda ? kCudaArchive : "libWeftOpenCl.a"),
                          folder / "libWeftGpu.a"};
  if (isStatic)
    toolchain.archives = {folder / "libWeftStatic.a"};
  for (const char *archive : kLayers)
    toolchain.archives.push_back(folder / archive);
  return toolchain;
}

Toolchain toolchainForLibrary(Toolchain whole, llvm::ArrayRef<std::string> functions) {
  whole.output = Toolchain::Output::Object;
  for (const std::string &function : functions)
    whole.flags.push_back("-uweft_" + function);
  whole.archives.push_back(whole.archives.back().parent_path() / "libWeftLibrary.a");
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
