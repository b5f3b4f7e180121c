#pragma once

#include "lowering/Build/Cache.h"
#include "runtime/catalogue/Catalogue.h"

#include "llvm/ADT/ArrayRef.h"

namespace weft {

/// Run under this name, the compiler is LLD. So a link leaves nothing behind in the compiler's own
/// process.
inline constexpr const char *kLinkerName = "ld.lld";
int runLinker(llvm::ArrayRef<const char *> words);

/// What turns objects into a program.
struct Toolchain {
  enum class Output : uint8_t { Program, StaticProgram, SharedLibrary, Object };

  /// This compiler's own executable.
  Path compiler;
  Output output = Output::Program;
  /// The target's dynamic linker, as a program names it.
  Path loader;
  /// For LLD. Their `-L` must lead to the start files and libraries of C and C++.
  std::vector<std::string> flags;
  /// The runtime's.
  std::vector<Path> archives;
  /// Chooses the optional parts of the runtime from a manifest.
  decltype(&runtime::partTablesFor) partTablesFor = nullptr;

  void link(llvm::ArrayRef<Path> objects, const Path &destination) const;
};

} // namespace weft
