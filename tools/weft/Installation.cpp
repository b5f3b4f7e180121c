#include "tools/weft/Installation.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

namespace weft::tools {

const char *version() { return WEFT_VERSION; }

Path standardLibrary() { return WEFT_LIBRARY; }

Path checkpointHelper() { return WEFT_CHECKPOINT_HELPER; }

std::string defaultPython() { return exists(Path(WEFT_PYTHON)) ? WEFT_PYTHON : "python3"; }

Toolchain toolchain() {
  return {.compiler = "/proc/self/exe",
          .linker = WEFT_LINKER,
          .archives = {WEFT_NATIVE_ARCHIVE, WEFT_RUNTIME_ARCHIVE},
          .linkFlags = {"-fuse-ld=lld", "-pthread", "-Wl,--gc-sections,--as-needed",
                        "-l:libutf8proc.a", "-l:libpcre2-8.a", "-lsentencepiece_train",
                        "-lsentencepiece", "-lz"}};
}

Path defaultCacheFolder() {
  llvm::SmallString<128> folder;
  if (!llvm::sys::path::cache_directory(folder))
    llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
  return Path(folder.str().str()) / "weft";
}

} // namespace weft::tools
