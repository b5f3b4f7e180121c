#include "runtime/data/Cells.h"

#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// Appends quoted text to `cell`, and returns what follows the closing quote if there is one.
std::optional<std::string_view> takeQuoted(std::string_view text, std::string &cell) {
  for (size_t quote = 0; (quote = text.find('"')) != kNowhere; text.remove_prefix(quote + 2)) {
    cell += text.substr(0, quote);
    if (!text.substr(quote).starts_with("\"\""))
      return text.substr(quote + 1);
    cell += '"';
  }
  cell += text;
  return std::nullopt;
}

/// Splits a row that may go on over several lines.
class RowSplitter {
public:
  explicit RowSplitter(char separator) : separator(separator) {}

  /// Returns false if a quote from an earlier line closes in the middle of a cell.
  bool feed(std::string_view line) {
    std::optional<std::string_view> rest = line;
    if (isOpen) {
      cells.back() += '\n';
      rest = takeQuoted(line, cells.back());
      if (rest && !endsCell(*rest))
        return false;
      isOpen = !rest;
      rest = rest ? afterSeparator(*rest) : rest;
    }
    while (rest)
      rest = takeCell(*rest);
    return true;
  }

  Cells cells;
  bool isOpen = false;

private:
  bool endsCell(std::string_view rest) const {
    return isBlank(rest.substr(0, rest.find(separator)));
  }

  std::optional<std::string_view> afterSeparator(std::string_view text) const {
    size_t end = text.find(separator);
    return end == kNowhere ? std::nullopt : std::optional(text.substr(end + 1));
  }

  std::optional<std::string_view> takeCell(std::string_view text) {
    std::string &cell = cells.emplace_back();
    if (size_t first = text.find_first_not_of(' '); first != kNowhere && text[first] == '"') {
      std::optional<std::string_view> rest = takeQuoted(text.substr(first + 1), cell);
      isOpen = !rest;
      if (!rest)
        return rest;
      if (endsCell(*rest))
        return afterSeparator(*rest);
    }
    cell = text.substr(0, text.find(separator));
    return afterSeparator(text);
  }

  char separator;
};

/// A cell between tabs, which loses its quotes only if it doubles those within.
std::string unquotedIfDoubling(std::string_view cell) {
  std::string inner;
  bool isQuoted = cell.starts_with('"') && takeQuoted(cell.substr(1), inner) == "";
  return isQuoted && (inner.empty() || inner.find('"') != kNowhere) ? inner : std::string(cell);
}

Cells splitAtTabs(std::string_view line) {
  Cells cells;
  for (size_t begin = 0, end = 0; begin <= line.size(); begin = end + 1) {
    end = std::min(line.find('\t', begin), line.size());
    cells.push_back(unquotedIfDoubling(line.substr(begin, end - begin)));
  }
  return cells;
}

size_t countTabbed(std::string_view line) { return std::ranges::count(line, '\t') + 1; }

} // namespace

Cells splitCells(std::string_view line, char separator) {
  RowSplitter row(separator);
  row.feed(line);
  return row.isOpen && separator == '\t' ? splitAtTabs(line) : row.cells;
}

std::string trimmedCell(std::string_view cell) {
  constexpr std::string_view kBlanks = " \t\f\v\r\n";
  cell.remove_prefix(std::min(cell.find_first_not_of(kBlanks), cell.size()));
  return std::string(cell.substr(0, cell.find_last_not_of(kBlanks) + 1));
}

/// Whether a line of a file with tabs is a whole row, with no tab or line break in quotes.
bool CellReader::isPlainRow(std::string_view line) {
  RowSplitter row(separator);
  row.feed(line);
  if (!row.isOpen)
    return countTabbed(line) == width || row.cells.size() != width;
  if (countTabbed(line) < width)
    return false;
  const PlacedLine *after =
      lines.pauses() ? nullptr
                     : lines.peek([](const PlacedLine &next) { return !isBlank(next.text); });
  return !after || countTabbed(after->text) >= width;
}

Cells CellReader::readQuoted(std::string_view line, const Place &place) {
  RowSplitter row(separator);
  size_t bytes = line.size();
  for (row.feed(line); row.isOpen;) {
    std::optional<std::string_view> more = lines.next();
    bytes += more ? more->size() + 1 : 0;
    if (bytes > kMaxRecordBytes)
      fail("{}: a quote is not closed within {}, the limit for one record", place.text(),
           formatBytes(kMaxRecordBytes));
    if (!more || !row.feed(*more))
      fail("{}: a quote opens a cell here and does not close it; write a quote in a cell as \"\"",
           place.text());
  }
  return std::move(row.cells);
}

bool CellReader::next(Cells &cells, Place &place) {
  std::optional<std::string_view> line = lines.next();
  if (!line)
    return false;
  place = lines.place();
  isLineBlank = line->find_first_not_of(' ') == std::string_view::npos;
  cells = !quotesAll && isPlainRow(*line) ? splitAtTabs(*line) : readQuoted(*line, place);
  while (cells.size() > width && isBlank(cells.back()))
    cells.pop_back();
  cells.resize(std::max(width, cells.size()));
  return true;
}

} // namespace weft::runtime
