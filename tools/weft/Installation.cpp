#include "tools/weft/Installation.h"

#include "runtime/support/Messages.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

#include <sys/stat.h>
#include <unistd.h>

namespace weft::tools {

const char *version() { return WEFT_VERSION; }

Path standardLibrary() { return WEFT_LIBRARY; }

Path checkpointHelper() { return WEFT_CHECKPOINT_HELPER; }

std::string defaultPython() { return exists(Path(WEFT_PYTHON)) ? WEFT_PYTHON : "python3"; }

static Toolchain hostToolchain() {
  return {.compiler = "/proc/self/exe",
          .linker = WEFT_LINKER,
          .archives = {WEFT_NATIVE_ARCHIVE, WEFT_RUNTIME_ARCHIVE},
          .linkFlags = {"-fuse-ld=lld", "-pthread", "-Wl,--gc-sections,--as-needed",
                        "-l:libutf8proc.a", "-l:libpcre2-8.a", "-lsentencepiece_train",
                        "-lsentencepiece", "-lz", WEFT_SANITIZER_FLAG}};
}

static Path archiveOf(Backend backend) {
  if (backend == Backend::OpenCl)
    return WEFT_OPENCL_ARCHIVE;
  if (Path(WEFT_CUDA_ARCHIVE).empty())
    runtime::fail("this weft was built without the CUDA toolkit's headers; install the toolkit, or "
                  "name its folder in CUDA_HOME, and run scripts/build again");
  return WEFT_CUDA_ARCHIVE;
}

Toolchain toolchainFor(const Target &target) {
  Toolchain toolchain = hostToolchain();
  // These come first, so that their `main` is the one that is linked.
  if (target.isGpu())
    toolchain.archives.insert(toolchain.archives.begin(),
                              {archiveOf(target.backend), WEFT_GPU_ARCHIVE});
  if (target.cpu != Cpu::Neon)
    return toolchain;
  for (Path &archive : toolchain.archives)
    archive = WEFT_ARM64_ARCHIVES / archive.filename();
  toolchain.linkFlags.push_back(std::string("--target=") + target.triple());
  toolchain.linkFlags.emplace_back("--sysroot=" WEFT_ARM64_SYSROOT);
  return toolchain;
}

void checkRuntime(const Toolchain &toolchain) {
  Toolchain host = hostToolchain();
  for (auto [archive, ofHost] :
       llvm::zip(llvm::reverse(toolchain.archives), llvm::reverse(host.archives)))
    if (archive != ofHost &&
        (!exists(archive) || last_write_time(archive) < last_write_time(ofHost)))
      runtime::fail("the runtime for AArch64 is {}; this builds it: {} build",
                    exists(archive) ? "out of date" : "missing", WEFT_ARM64_SCRIPT);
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
