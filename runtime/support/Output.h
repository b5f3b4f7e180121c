#pragma once

#include "runtime/support/Files.h"

#include <functional>

namespace weft::runtime {

/// Something that Weft writes. It may replace only nothing, an empty file, or an earlier one.
struct OutputKind {
  /// Such as "a program that Weft built".
  std::string noun;
  /// Tells from the contents of a file, which may be anything, whether it is an earlier one.
  std::function<bool(std::string_view contents)> recognises;
};

/// Refuses a `path` that holds anything else. Call it before the work, for each file that will be
/// written or removed. The folder need not exist yet.
void checkOutput(const Path &path, const OutputKind &kind);

/// The same for a file that the user named, whose folder must be writable. Returns where to write
/// it: a symbolic link stays, and the file that it leads to is replaced.
Path claimOutput(const Path &path, const OutputKind &kind);

/// Claims `path`, and writes it atomically.
void writeOutput(const Path &path, const OutputKind &kind, std::string_view bytes);

/// Sixteen hexadecimal digits, which stay the same between releases. A format with no room for a
/// mark is recognised by a record of these, in a file beside it that has one.
std::string checksumOf(std::string_view bytes);

/// For text that users edit: adds a last line with its checksum, after the language's `comment`.
std::string withSeal(std::string text, std::string_view comment);
bool hasSeal(std::string_view text);
/// Whether `text` has such a line, but is no longer what was sealed. It is then the user's work.
bool isEditedSinceSeal(std::string_view text);

} // namespace weft::runtime
