#pragma once

#include "runtime/data/TextFile.h"
#include "runtime/session/Batch.h"

#include <optional>
#include <string_view>

namespace weft::runtime {

inline constexpr size_t kMaxRecordBytes = size_t{64} << 20;
inline constexpr std::string_view kSpaces = " \t\f\v";

/// Text as the command line names it.
struct TextSource {
  /// Files, folders or "-".
  std::vector<std::string> paths;
  /// Empty for UTF-8.
  std::string encoding;

  /// How messages name all of it.
  std::string name() const;
  /// The files in sorted order. A folder stands for all that is under it and not hidden.
  std::vector<std::string> files() const;
};

/// A line without its line end, or a part of a line that is too long to come at once.
struct Line {
  std::string_view text;
  bool endsLine = true;
};

/// Streams the lines of one file as checked UTF-8, whatever its line ends.
class TextReader {
public:
  /// A longer line comes in parts, each cut before a space where there is one.
  static constexpr size_t kMaxPartBytes = 4096;

  TextReader(const std::string &path, const std::string &encoding);

  /// The text is valid until the next call. Refuses a file that is all white space.
  std::optional<Line> next();
  /// Where the last line was.
  const Place &place() const { return current; }
  /// What comes next, unchecked: a whole part and its line end, unless the file ends sooner.
  std::string_view lookAhead();

private:
  void checkEncoding(std::string_view text) const;

  TextFile file;
  std::string encoding, buffer;
  size_t position = 0;
  Place current;
  bool atLineStart = true, sawText = false, exhausted = false;
};

bool isBlank(std::string_view text);

} // namespace weft::runtime
