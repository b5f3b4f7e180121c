#pragma once

#include "runtime/io/TextFile.h"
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
  /// Set by a command that answers its input. It is called whenever reading would have to wait, so
  /// that what has been read is answered first.
  std::function<void()> beforeWaiting = nullptr;
  /// Whether each line is a JSON string. It is then one text, whatever it holds or looks like.
  bool isQuoted = false;
  /// If set, this is the text, and the one path only names it.
  std::shared_ptr<const std::string> contents = nullptr;

  /// One of its files, read in the same way.
  TextSource only(const std::string &file) const {
    return {{file}, encoding, beforeWaiting, isQuoted, contents};
  }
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

  TextReader(const std::string &path, const std::string &encoding)
      : TextReader(TextSource{{path}, encoding}) {}
  /// `source` names one file.
  explicit TextReader(const TextSource &source);

  /// The text is valid until the next call. Refuses a file that is all white space.
  std::optional<Line> next();
  /// Where the last line was.
  const Place &place() const { return current; }
  /// What comes next, unchecked: at least a line or a part of one, unless the file ends sooner.
  std::string_view lookAhead();
  /// The same, with more lines until it `isEnough`, has the size of a part, or the input pauses.
  std::string_view lookAhead(bool (*isEnough)(std::string_view));
  /// Whether the next line is waiting for the answers to the earlier ones, as far as one can tell.
  bool pauses() const { return !hasLine() && file.pauses(); }
  bool isQuoted() const { return hasQuotes; }

private:
  std::string_view buffered() const;
  bool hasLine() const;
  void readMore();
  std::optional<Line> nextPart();
  std::optional<Line> nextQuoted();
  void checkEncoding(std::string_view text) const;

  TextFile file;
  std::string encoding, buffer, unquoted;
  size_t position = 0;
  Place current;
  bool hasQuotes;
  bool atLineStart = true, sawText = false, exhausted = false;
  /// Whether a line ended with a CR, and the LF that may follow has not arrived.
  bool mayFeedLine = false;
};

bool isBlank(std::string_view text);

} // namespace weft::runtime
