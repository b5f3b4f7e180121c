#include "runtime/support/Companions.h"

#include <sys/stat.h>
#include <unistd.h>

/// Where the compiler that built this program lies. The compiler itself has no such symbol.
// NOLINTNEXTLINE(readability-identifier-naming, modernize-avoid-c-arrays)
extern "C" [[gnu::weak]] const char weft_compiler_folder[];

namespace weft::runtime {

Path findCompanion(const Path &relative) {
  struct stat ofFile{}, ofProgram{};
  stat(thisProgram().c_str(), &ofProgram);
  for (const Path &folder :
       {thisProgram().parent_path(), Path(weft_compiler_folder ? weft_compiler_folder : "")})
    // On another machine, anyone may have made the compiler's folder.
    if (Path file = folder / relative;
        !folder.empty() && lstat(file.c_str(), &ofFile) == 0 &&
        (ofFile.st_uid == 0 || ofFile.st_uid == geteuid() || ofFile.st_uid == ofProgram.st_uid))
      return file;
  return {};
}

} // namespace weft::runtime
