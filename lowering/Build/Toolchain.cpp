#include "lowering/Build/Toolchain.h"

#include "lowering/Build/Timing.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Program.h"

LLD_HAS_DRIVER(elf)

namespace weft {

int runLinker(llvm::ArrayRef<const char *> words) {
  return lld::lldMain(words, llvm::outs(), llvm::errs(), {{lld::Gnu, &lld::elf::link}}).retCode;
}

/// What a C++ compiler would put before a link's own inputs.
static std::vector<std::string> openingOf(const Toolchain &toolchain) {
  switch (toolchain.output) {
  case Toolchain::Output::Program: {
    std::vector<std::string> words = {"-pie", "--dynamic-linker", toolchain.loader, "-l:Scrt1.o"};
    llvm::SmallVector<llvm::StringRef> ofSanitizers;
    llvm::SplitString(WEFT_SANITIZER_WORDS, ofSanitizers);
    for (llvm::StringRef word : ofSanitizers)
      words.push_back(word.str());
    return words;
  }
  case Toolchain::Output::StaticProgram:
    // The runtime's static layer replaces those functions.
    return {"-static",       "-pie",           "--no-dynamic-linker", "-ztext",
            "--wrap=dlopen", "--wrap=dlerror", "--wrap=iconv_open",   "-l:rcrt1.o"};
  case Toolchain::Output::SharedLibrary:
    return {"-shared"};
  case Toolchain::Output::Object:
    // Sections that stayed in their groups would be merged with those of another model.
    return {"-r", "--force-group-allocation"};
  }
  llvm_unreachable("an unknown output");
}

static std::vector<std::string> librariesOf(const Toolchain &toolchain) {
  std::vector<std::string> files = {"libutf8proc.a", "libpcre2-8.a"};
  if (toolchain.output == Toolchain::Output::StaticProgram)
    files.insert(files.end(), {"libjpeg.a", "libpng16.a", "libz.a", "libstdc++.a", "libm.a",
                               "libc.a", "libgcc.a", "libgcc_eh.a"});
  else if (toolchain.output != Toolchain::Output::Object)
    files.insert(files.end(),
                 {"libz.so.1", "libstdc++.so.6", "libm.so.6", "libgcc_s.so.1", "libc.so.6",
                  "libc_nonshared.a", "libgcc.a", toolchain.loader.filename()});
  return files;
}

void Toolchain::link(llvm::ArrayRef<Path> objects, const Path &destination) const {
  Timing::Phase phase("link");
  std::vector<std::string> words = {kLinkerName, "-o", destination};
  llvm::append_range(words, flags);
  llvm::append_range(words, openingOf(*this));
  // An object's unused sections are left to the final link, since LLD would drop its unwind tables.
  bool isFinal = output != Output::Object;
  if (isFinal)
    words.insert(words.end(), {"--gc-sections", "--as-needed", "--eh-frame-hdr", "--build-id",
                               "-l:crti.o", "-l:crtbeginS.o"});
  llvm::append_range(words, objects);
  llvm::append_range(words, archives);
  for (const std::string &file : librariesOf(*this))
    words.push_back("-l:" + file);
  if (isFinal)
    words.insert(words.end(), {"-l:crtendS.o", "-l:crtn.o"});
  if (llvm::sys::ExecuteAndWait(compiler.string(), llvm::to_vector_of<llvm::StringRef>(words)) != 0)
    throw std::runtime_error("linking failed");
}

} // namespace weft
