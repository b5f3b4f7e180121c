#pragma once

#include "runtime/io/TextFiles.h"

#include <deque>
#include <functional>

namespace weft::runtime {

struct PlacedLine {
  std::string text;
  Place place;
};

/// Streams the lines of all the files of a source.
class Lines {
public:
  explicit Lines(const TextSource &source) : files(source) {}
  explicit Lines(TextFiles files) : files(std::move(files)) {}

  /// A whole line, which is valid until the next call.
  std::optional<std::string_view> next();
  /// The next run of lines that are not blank, within one file. Returns false at the end.
  bool nextBlock(std::vector<std::string> &block, Place &start);
  /// The first line still to come that passes `test`. Null if none does within the size of a
  /// record.
  const PlacedLine *peek(const std::function<bool(const PlacedLine &)> &test);
  /// The next `count` lines that are not blank, or as many as the size of a record allows or as
  /// come before a pause.
  std::vector<PlacedLine> peekFilled(size_t count);
  /// Whether the input pauses after the last line that was read, or after one that `peek` found.
  bool pauses() { return ahead.empty() && files.current().pauses(); }
  bool pausesAfter(const PlacedLine &line) {
    return &line == &ahead.back() && files.current().pauses();
  }
  bool areQuoted() { return files.current().isQuoted(); }
  /// For a text whose lines may have any length. Must not be mixed with the calls above.
  std::optional<Line> nextPart();

  /// Where the last line was.
  const Place &place() const { return current.place; }

private:
  std::optional<Line> readPart();
  /// Adds a line to `ahead`, unless the text has ended.
  bool readAhead();

  TextFiles files;
  PlacedLine current;
  std::deque<PlacedLine> ahead;
};

std::string_view trimmed(std::string_view text);
/// With a plain space for each other one, such as a no-break space.
std::string withPlainSpaces(std::string_view text);
/// With a space for each line break.
std::string onOneLine(std::string text);
std::string withEach(std::string text, std::string_view sought, std::string_view replacement);
bool isDigits(std::string_view text);
/// The finite number that is all of `text`, if it is one.
std::optional<double> numberIn(std::string_view text);
/// The runs of characters between spaces and tabs.
std::vector<std::string> splitAtSpaces(std::string_view text);
/// The parts between any of `separators`, each without the spaces around it.
std::vector<std::string> splitAtAny(std::string_view text, std::string_view separators);
/// Removes the first character of `text`, which is UTF-8, and returns its code point.
int32_t takeCharacter(std::string_view &text);
int64_t countCharacters(std::string_view text);
std::string lowerCase(std::string_view text);

} // namespace weft::runtime
