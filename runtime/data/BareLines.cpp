#include "runtime/data/BareLines.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

/// The lines of one file, whose first decides whether a tab or a space ends a label.
class LabelledLines {
public:
  /// Empty for a header.
  std::optional<TableRow> parse(std::string_view line, const Place &place) {
    bool hasTab = line.find('\t') < line.find_last_not_of(kSpaces);
    if (!hasTabs && (hasTab || splitAtSpaces(line).size() > 1))
      hasTabs = hasTab;
    if (hasTabs == true)
      checkTabs(line, place);
    else
      line = trimmed(line);
    size_t end = std::min(line.find_first_of(hasTabs == true ? "\t" : kSpaces), line.size());
    TableRow row{place, std::string(trimmed(line.substr(end))), {}, labelIn(line.substr(0, end))};
    if (looksLikeTable(row.label))
      fail("{}: '{:.40}' looks like a row of a table; give the numbers of its columns as --text "
           "and --label",
           place.text(), trimmed(line));
    if (std::exchange(isFirst, false) && isHeader(row))
      return std::nullopt;
    return row;
  }

private:
  static void checkTabs(std::string_view line, const Place &place) {
    size_t tab = std::min(line.find('\t'), line.size());
    if (tab == line.size() && splitAtSpaces(line).size() > 1)
      fail("{}: has no tab after its label, as the lines before it do", place.text());
    if (trimmed(line.substr(tab)).find('\t') != std::string_view::npos)
      refuseColumns(splitCells(line, '\t'), {}, place);
  }

  bool looksLikeTable(const std::string &label) const {
    return label.starts_with('"') ||
           (hasTabs != true && label.find_first_of(",;") != std::string::npos);
  }

  static bool isHeader(const TableRow &first) {
    if (splitAtSpaces(first.text).size() != 1)
      return false;
    if (lowerCase(first.text) == "label")
      fail("{}: the column of labels must come first", first.place.text());
    return lowerCase(first.label) == "label";
  }

  std::optional<bool> hasTabs;
  bool isFirst = true;
};

} // namespace

void BlankRows::add(const TableRow &row) {
  if (row.text.empty() && !row.pair && !lines.areQuoted() && !lines.pauses()) {
    if (blanks++ == 0)
      firstBlank = row;
    return;
  }
  for (; blanks > 0; --blanks, ++firstBlank.place.line)
    visit(firstBlank);
  visit(row);
}

void readLabelledLines(Lines &lines, const RowVisitor &visit) {
  LabelledLines file;
  while (std::optional<std::string_view> line = lines.next())
    if (std::string text = withPlainSpaces(*line); !isBlank(text))
      if (std::optional<TableRow> row = file.parse(text, lines.place()))
        visit(*row);
}

void readTextLines(Lines &lines, const RowVisitor &visit) {
  BlankRows rows(lines, visit);
  while (std::optional<std::string_view> line = lines.next()) {
    std::string text = trimmedCell(*line);
    size_t tab = std::min(text.find('\t'), text.size());
    TableRow row{lines.place(), trimmedCell(text.substr(0, tab)), {}, {}};
    if (tab < text.size())
      row.pair = trimmedCell(text.substr(tab));
    if (row.pair && !lines.areQuoted() && row.pair->find('\t') != std::string::npos)
      refuseColumns(splitCells(text, '\t'), {.flags = {}, .needsLabel = false}, row.place);
    rows.add(row);
  }
}

} // namespace weft::runtime
