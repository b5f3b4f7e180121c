#include "runtime/records/Binder.h"
#include "runtime/records/Formats.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {

namespace {

/// A header lies within so many lines that are not blank. Those above it are a title.
constexpr size_t kLinesBeforeHeader = 20;

struct Header {
  const PlacedLine *line;
  char separator;
  std::shared_ptr<Binder> binder;

  size_t width() const { return binder->headings().size(); }
};

/// The first line that has the most of the columns, and of those the most cells.
Header findBestHeader(std::span<const PlacedLine> sample, const RecordRequest &request) {
  std::optional<Header> best;
  auto merit = [](const Header &header) {
    const Cells &cells = header.binder->headings();
    return std::tuple(header.binder->isComplete(), header.binder->named(),
                      std::ssize(cells) - std::ranges::count(cells, "") > 1);
  };
  for (const PlacedLine &line : sample)
    for (char separator : {'\t', ';', ','}) {
      Header header{
          &line, separator,
          std::make_shared<Binder>(request, splitCells(line.text, separator), /*hasOrder=*/true)};
      if (!best || merit(header) > merit(*best) ||
          (merit(header) == merit(*best) && best->line == &line && header.width() > best->width()))
        best = header;
    }
  return best.value();
}

/// A text may begin with the name of a column, as "Review, please" does.
bool isSurelyHeader(const Header &header, std::span<const PlacedLine> sample) {
  if (!header.binder->isComplete() || header.width() < 2)
    return false;
  if (header.binder->named() != 1)
    return true;
  bool isAsWide =
      header.line == &sample.back() || splitCells(header.line[1].text, header.separator).size() > 1;
  return header.line == &sample.front() && isAsWide &&
         header.line->text.find(", ") == std::string::npos;
}

/// Whether the columns are bound by their numbers alone, and the line names none of them.
bool isFirstRow(const Header &header, const RecordRequest &request) {
  return std::ranges::all_of(request.columns, [&](const Column &column) {
    const Cells &cells = header.binder->headings();
    bool isNumbered = column.wanted().find_first_not_of("0123456789,+ ") == std::string::npos;
    return column.isOptional ||
           (isNumbered && (isDigits(column.name) ||
                           std::ranges::count(cells, headingKey(column.name), headingKey) == 0));
  });
}

} // namespace

bool readDelimited(Lines &lines, const RecordRequest &request, bool mayBeOther,
                   const RecordVisitor &visit) {
  std::vector<PlacedLine> sample = lines.peekFilled(kLinesBeforeHeader);
  if (sample.empty())
    return false;
  Header header = findBestHeader(sample, request);
  bool hasHeader = !isFirstRow(header, request);
  if (mayBeOther && (!isSurelyHeader(header, sample) || (!hasHeader && request.tagsWords)))
    return false;
  const Binder &binder = *header.binder;
  binder.expectComplete(header.line->place);
  binder.shape->hasDecimalCommas = header.separator == ';';
  if (hasHeader)
    while (lines.next() && lines.place().line < header.line->place.line) {
    }
  else
    notice("{}: is read as a record; if it is a header, name the columns by their headings",
           sample.front().place.text());

  CellReader reader(lines, header.separator, header.width(),
                    header.line->text.starts_with('"') || header.width() == 1);
  Cells cells;
  for (Place place; reader.next(cells, place);) {
    if (cells.size() > header.width())
      fail("{}: has {} cells, and the table has {} columns; give each extra column a heading, or "
           "else put a cell that holds {} in quotes",
           place.text(), cells.size(), header.width(),
           header.separator == '\t' ? "a tab" : formatted("'{}'", header.separator));
    std::ranges::transform(cells, cells.begin(), trimmedCell);
    if ((!std::ranges::all_of(cells, &std::string::empty) ||
         (request.keepsEmptyRows && !reader.wasBlank())) &&
        !(hasHeader && cells.size() > 1 && cells == binder.headings()))
      visit(binder.read(place, [&](size_t position) { return Json(cells[position]); }));
  }
  return true;
}

} // namespace weft::runtime
