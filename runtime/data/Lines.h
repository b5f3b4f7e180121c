#pragma once

#include "runtime/data/TextReader.h"

#include <deque>

namespace weft::runtime {

struct PlacedLine {
  std::string text;
  Place place;
};

/// Streams the lines of all the files of a source.
class Lines {
public:
  explicit Lines(const TextSource &source) : files(source.files()), encoding(source.encoding) {}

  /// A whole line, which is valid until the next call.
  std::optional<std::string_view> next();
  /// The next run of lines that are not blank, within one file. Returns false at the end.
  bool nextBlock(std::vector<std::string> &block, Place &start);
  /// The first line still to come that passes `test`. Null if none does within the size of a
  /// record.
  const PlacedLine *peek(bool (*test)(std::string_view));
  /// For a text whose lines may have any length. Must not be mixed with the calls above.
  std::optional<Line> nextPart();

  /// Where the last line was.
  const Place &place() const { return current.place; }

private:
  std::optional<Line> readPart();
  /// Adds a line to `ahead`, unless the text has ended.
  bool readAhead();

  std::vector<std::string> files;
  std::string encoding;
  size_t filesOpened = 0;
  std::optional<TextReader> reader;
  PlacedLine current;
  std::deque<PlacedLine> ahead;
};

std::string_view trimmed(std::string_view text);
/// With a plain space for each other one, such as a no-break space.
std::string withPlainSpaces(std::string_view text);
/// The runs of characters between spaces and tabs.
std::vector<std::string> splitAtSpaces(std::string_view text);
/// Removes the first character of `text`, which is UTF-8, and returns its code point.
int32_t takeCharacter(std::string_view &text);
int64_t countCharacters(std::string_view text);
std::string lowerCase(std::string_view text);

} // namespace weft::runtime
