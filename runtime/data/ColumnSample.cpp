#include "runtime/data/ColumnSample.h"

#include "runtime/data/TaggedFiles.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

constexpr size_t kLinesToJudge = 2000;
constexpr std::string_view kDigits = "0123456789";

/// A cell that ends in a number.
struct Id {
  std::string_view stem;
  double number;
};

std::optional<Id> idIn(std::string_view cell) {
  cell.remove_suffix(cell.ends_with('.') || cell.ends_with(')') || cell.ends_with(':') ? 1 : 0);
  cell.remove_suffix(cell.ends_with(".0") ? 2 : 0);
  size_t stem = cell.find_last_not_of(kDigits) + 1;
  std::optional<double> number = numberIn(cell.substr(stem));
  return number ? std::optional(Id{cell.substr(0, stem), *number}) : std::nullopt;
}

bool isNumeric(std::string_view cell) {
  return idIn(cell) && cell.find_first_not_of("0123456789-_.:)") == std::string_view::npos;
}

} // namespace

bool mayBeId(std::string_view cell) { return idIn(cell).has_value(); }

template <typename Test>
bool ColumnSample::holdsMostly(size_t column, const Test &test) const {
  auto passes = [&](const Row &row) { return test(row.cells[column]); };
  return 2 * std::ranges::count_if(rows, passes) > std::ssize(rows);
}

ColumnSample::ColumnSample(Lines &lines, bool needsTags) : width(needsTags ? 2 : 1) {
  std::map<size_t, int> widths;
  bool begins = true;
  lines.peek([&](const PlacedLine &line) {
    Cells cells = splitAtSpaces(line.text);
    if (cells.empty() || cells.front() == kDocumentStart) {
      begins = true;
      return !rows.empty() && lines.pausesAfter(line);
    }
    if (!cells.front().starts_with('#')) {
      ++widths[cells.size()];
      rows.push_back({std::move(cells), std::exchange(begins, false)});
    }
    return rows.size() >= kLinesToJudge;
  });
  if (needsTags)
    widths.erase(1);
  if (!widths.empty())
    width = std::ranges::max_element(widths, {}, [](const auto &one) { return one.second; })->first;
  counts = countsUp(0);
  std::erase_if(rows, [&](const Row &row) { return row.cells.size() != width; });
  ids = countIds(needsTags);
  counts &= ids > 0;
  countsPlainly = counts && holdsMostly(0, isDigits);
}

bool ColumnSample::hasEntities(size_t column) const { return holdsMostly(column, isEntityTag); }

size_t ColumnSample::findTags(size_t words) const {
  size_t last = width - 1;
  while (last > words && !hasEntities(last))
    --last;
  if (last == words)
    return width - 1;
  return hasEntities(words + 1) && encloses(words + 1, last) ? words + 1 : last;
}

/// The count may begin anew with each sentence, or run on. Ranges such as `3-4` do not break it.
bool ColumnSample::countsUp(size_t column) const {
  int64_t follows = 0, begins = 0, ranges = 0;
  bool hasNames = false;
  std::optional<Id> before;
  for (const Row &row : rows) {
    std::optional<Id> id = idIn(row.cells[column]);
    if (id && before && before->stem.empty() && id->stem == formatted("{}-", before->number + 1)) {
      ++ranges;
      continue;
    }
    if (id && before && id->stem == before->stem && id->number == before->number + 1)
      ++follows;
    else if (id && id->number <= 1 && (row.beginsSentence || !before))
      ++begins;
    hasNames |= id && !isNumeric(row.cells[column]);
    before = id;
  }
  // A word such as `A1` may begin a sentence.
  return 2 * (follows + begins) > std::ssize(rows) - ranges && (follows > 0 || !hasNames);
}

bool ColumnSample::namesSentences(size_t column) const {
  return std::ranges::adjacent_find(rows, [&](const Row &one, const Row &next) {
           return !next.beginsSentence && one.cells[column] != next.cells[column];
         }) == rows.end();
}

/// Numbers that do not count, such as offsets, are IDs only if they leave a word and its tag.
size_t ColumnSample::countIds(bool needsTags) const {
  size_t found = 0;
  for (size_t column = 0; column + 1 < width && !hasEntities(column + 1); ++column) {
    bool hasOnlyNumbers = rows.size() > 1 && std::ranges::all_of(rows, [&](const Row &row) {
                            return isNumeric(row.cells[column]);
                          });
    bool leavesRoom = column + 2 < width || !needsTags;
    if (column == 0 ? counts || (hasOnlyNumbers && leavesRoom)
                    : leavesRoom && (hasOnlyNumbers || countsUp(column)))
      found = column + 1;
    else if (found > 0 || rows.size() < 2 || !namesSentences(column))
      break;
  }
  return found;
}

/// Phrases such as `B-NP` enclose entities too, and are none.
bool ColumnSample::encloses(size_t outer, size_t inner) const {
  bool isWider = false;
  for (const auto &[cells, beginsSentence] : rows) {
    if (cells[outer].ends_with("-NP") || (cells[outer] == "O" && cells[inner] != "O"))
      return false;
    isWider |= cells[outer] != "O" && cells[inner] == "O";
  }
  return isWider;
}

} // namespace weft::runtime
