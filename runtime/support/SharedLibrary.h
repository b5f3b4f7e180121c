#pragma once

#include "runtime/support/Companions.h"
#include "runtime/support/Messages.h"

#include <dlfcn.h>

namespace weft::runtime {

/// A library that is opened when first needed, so that a program can say that it is missing.
class SharedLibrary {
public:
  SharedLibrary(const char *file, std::string_view advice, int flags = 0)
      : file(file), handle(dlopen(file, RTLD_NOW | flags)) {
    if (!handle)
      fail("{} ({})", advice, dlerror());
  }

  /// The copy of `file` that came with Weft's wheel, or else the system's.
  static SharedLibrary bundled(const char *file, std::string_view advice) {
    Path copy = findCompanion(Path("../lib/weft/bundled") / file);
    SharedLibrary library(copy.empty() ? file : copy.c_str(), advice);
    library.file = file;
    return library;
  }

  template <typename Function>
  Function find(const char *name) const {
    void *address = dlsym(handle, name);
    if (!address)
      fail("{} is too old: it lacks {}", file, name);
    return reinterpret_cast<Function>(address);
  }

private:
  const char *file;
  void *handle;
};

} // namespace weft::runtime

#define WEFT_QUOTE(text) #text
/// A member of a `SharedLibrary`, with the type and the versioned name that its header declares.
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name cannot be in parentheses
#define WEFT_IMPORT(name) decltype(&::name) name = find<decltype(&::name)>(WEFT_QUOTE(name))
