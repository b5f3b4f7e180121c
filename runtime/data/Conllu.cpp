#include "runtime/data/Conllu.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <ranges>

namespace weft::runtime {
namespace {

using Row = ConlluSentence::Row;

bool isNumber(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

Row::Kind kindOf(std::string_view id, const Place &place) {
  size_t mark = id.find_first_of("-.");
  if (isNumber(id))
    return Row::Kind::Word;
  if (mark == std::string_view::npos || !isNumber(id.substr(0, mark)) ||
      !isNumber(id.substr(mark + 1)))
    fail("{}: expected an ID such as 3, 3-4 or 5.1, found '{:.20}'", place.text(), id);
  return id[mark] == '-' ? Row::Kind::Range : Row::Kind::EmptyNode;
}

Row parseRow(std::string_view line, const Place &place) {
  constexpr int kColumns = ConlluSentence::kColumns;
  int64_t columns = std::ranges::count(line, '\t') + 1;
  if (columns < kColumns || std::ranges::count(trimmed(line), '\t') >= kColumns)
    fail("{}: CoNLL-U has {} columns with tabs between them, and this line has {}", place.text(),
         kColumns, columns);
  Row row;
  for (std::string &cell : row.cells) {
    size_t tab = std::min(line.find('\t'), line.size());
    cell = trimmed(line.substr(0, tab));
    line.remove_prefix(std::min(tab + 1, line.size()));
  }
  row.kind = kindOf(row.cells[ConlluSentence::Id], place);
  if (row.cells[ConlluSentence::Form].empty())
    fail("{}: its FORM is empty", place.text());
  return row;
}

} // namespace

ConlluSentence::Row::Row(Kind kind, std::string id, std::string_view form) : kind(kind) {
  cells.fill(std::string(kNothing));
  cells[Id] = std::move(id);
  cells[Form] = form;
}

std::vector<std::string> ConlluSentence::Row::miscItems() const {
  std::vector<std::string> items;
  if (cells[Misc] != kNothing)
    for (auto item : std::views::split(cells[Misc], '|'))
      items.emplace_back(item.begin(), item.end());
  return items;
}

bool ConlluSentence::read(Lines &lines) {
  comments.clear();
  rows.clear();
  std::vector<std::string> block;
  if (!lines.nextBlock(block, place))
    return false;
  int64_t words = 0;
  for (Place here = place; std::string &line : block) {
    if (!line.starts_with('#'))
      rows.push_back(parseRow(line, here));
    else if (rows.empty())
      comments.push_back(std::move(line));
    else
      fail("{}: a comment cannot follow a word; a blank line must end each sentence", here.text());
    if (!rows.empty() && rows.back().kind == Row::Kind::Word &&
        rows.back().cells[Id] != std::to_string(++words))
      fail("{}: expected word {}, found {:.20}; a blank line must end each sentence", here.text(),
           words, rows.back().cells[Id]);
    ++here.line;
  }
  return true;
}

std::vector<std::string> ConlluSentence::column(Column which) const {
  std::vector<std::string> cells;
  for (const Row &row : rows)
    if (row.kind == Row::Kind::Word)
      cells.push_back(row.cells[which]);
  return cells;
}

std::string ConlluSentence::surface() const {
  std::string text;
  bool needsSpace = false;
  for (int64_t word = 0, lastSpelled = 0; const Row &row : rows) {
    if (row.kind == Row::Kind::EmptyNode || (row.kind == Row::Kind::Word && ++word <= lastSpelled))
      continue;
    if (row.kind == Row::Kind::Range)
      lastSpelled = std::strtoll(&row.cells[Id][row.cells[Id].find('-') + 1], nullptr, 10);
    text += (needsSpace ? " " : "") + row.cells[Form];
    needsSpace = std::ranges::count(row.miscItems(), kNoSpaceAfter) == 0;
  }
  return text;
}

std::string ConlluSentence::text() const {
  std::string text;
  for (const std::string &comment : comments)
    text += comment + '\n';
  for (const Row &row : rows)
    appendFormatted(text, "{}\n", fmt::join(row.cells, "\t"));
  return text + '\n';
}

const PlacedLine *peekFirstWord(Lines &lines) {
  return lines.peek(
      [](const PlacedLine &line) { return !isBlank(line.text) && !line.text.starts_with('#'); });
}

bool hasFirstId(std::string_view line) {
  std::string id = splitAtSpaces(line).front();
  return id == "1" || id == "0.1" || id.starts_with("1-");
}

bool beginsConllu(std::string_view line) {
  return hasFirstId(line) && std::ranges::count(line, '\t') >= ConlluSentence::kColumns - 1;
}

void readConllu(Lines &lines, ConlluSentence::Column labels, const SentenceVisitor &visit) {
  for (ConlluSentence read; read.read(lines);) {
    Sentence sentence{read.place, read.column(ConlluSentence::Form), read.column(labels)};
    std::ranges::replace(sentence.labels, ConlluSentence::kNothing, "");
    if (!sentence.words.empty())
      visit(sentence);
  }
}

} // namespace weft::runtime
