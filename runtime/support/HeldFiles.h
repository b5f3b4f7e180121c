// Files that follow a program in its own file, and that it reads as if they lay in a folder.

#pragma once

#include "runtime/support/Files.h"

#include <optional>
#include <span>

namespace weft::runtime {

inline constexpr const char *kHeldFolder = "(the program's weights)";

/// A part of the program's file.
struct HeldFile {
  int64_t offset;
  size_t size;
};

bool holdsFiles();
std::optional<HeldFile> findHeldFile(const Path &path);

/// Makes `program` hold these, under the last parts of their paths.
void appendHeldFiles(const Path &program, std::span<const Path> files);

} // namespace weft::runtime
