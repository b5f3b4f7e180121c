#pragma once

#include "runtime/io/Lines.h"

namespace weft::runtime {

using Cells = std::vector<std::string>;

/// The cells of one line, taken alone.
Cells splitCells(std::string_view line, char separator);

/// Without the spaces and line breaks around it.
std::string trimmedCell(std::string_view cell);

/// Streams the rows of a file whose cells have a comma, a semicolon or a tab between them.
///
/// Quotes are those of RFC 4180. With tabs, a quote is an ordinary character unless it was clearly
/// written to quote a cell: the heading has one, or the cell holds a doubled quote, a tab or a line
/// break.
class CellReader {
public:
  /// A row has `width` cells. `quotesAll` says that quotes are never ordinary.
  CellReader(Lines &lines, char separator, size_t width, bool quotesAll)
      : lines(lines), separator(separator), width(width),
        quotesAll(quotesAll || separator != '\t') {}

  /// Returns false at the end. A short row is padded with empty cells, and a long one loses those
  /// at its end.
  bool next(Cells &cells, Place &place);
  /// Whether that row had neither a separator nor a quote.
  bool wasBlank() const { return isLineBlank; }

private:
  bool isPlainRow(std::string_view line);
  Cells readQuoted(std::string_view line, const Place &place);

  Lines &lines;
  char separator;
  size_t width;
  bool quotesAll, isLineBlank = false;
};

} // namespace weft::runtime
