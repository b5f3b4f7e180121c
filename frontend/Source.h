#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>
#include <string>

namespace weft::frontend {

class Diagnostics;

inline constexpr size_t kMaxSourceBytes = size_t{4} << 20;
inline constexpr int kMaxNesting = 256;

/// Valid UTF-8, with no byte-order mark and `\n` for every line end.
struct SourceFile {
  std::string path;
  std::string text;
  bool inLibrary = false;
};

struct Range {
  const SourceFile *file = nullptr;
  uint32_t begin = 0, end = 0;
  /// Of `begin`, from 1. Columns count characters.
  uint32_t line = 0, column = 0;

  Range through(const Range &last) const { return {file, begin, last.end, line, column}; }
  llvm::StringRef text() const { return llvm::StringRef(file->text).slice(begin, end); }
};

inline bool continuesCharacter(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

/// The text of a file in `encoding`, which is UTF-8 if empty, cleaned as `SourceFile` wants it.
std::optional<std::string> readText(const std::string &path, const std::string &encoding,
                                    Diagnostics &diagnostics);

} // namespace weft::frontend
