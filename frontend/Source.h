#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <cstdio>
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

inline constexpr llvm::StringLiteral kByteOrderMark = "\xEF\xBB\xBF";

/// Gives nothing if `iconv` does not know an encoding, or cannot convert every character.
std::optional<std::string> convertEncoding(std::string bytes, const std::string &from,
                                           const std::string &to);

/// The contents of a file in `encoding`, which is UTF-8 if empty, as UTF-8 and otherwise unchanged.
std::optional<std::string> readContents(const std::string &path, const std::string &encoding,
                                        Diagnostics &diagnostics);
std::optional<std::string> readContents(std::FILE *stream, const std::string &name,
                                        const std::string &encoding, Diagnostics &diagnostics);

/// The `contents` of the file at `path`, checked and cleaned as `SourceFile` wants them.
std::optional<std::string> cleanText(llvm::StringRef contents, const std::string &path,
                                     Diagnostics &diagnostics);

/// Reads a file and cleans it.
std::optional<std::string> readText(const std::string &path, const std::string &encoding,
                                    Diagnostics &diagnostics);

} // namespace weft::frontend
