#include "runtime/data/Conllu.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace weft::runtime {
namespace {

using Row = ConlluSentence::Row;

Row::Kind kindOf(std::string_view id, const Place &place) {
  size_t mark = id.find_first_of("-.");
  if (isDigits(id))
    return Row::Kind::Word;
  if (mark == std::string_view::npos || !isDigits(id.substr(0, mark)) ||
      !isDigits(id.substr(mark + 1)))
    fail("{}: expected an ID such as 3, 3-4 or 5.1, found '{:.20}'", place.text(), id);
  return id[mark] == '-' ? Row::Kind::Range : Row::Kind::EmptyNode;
}

Row parseRow(std::string_view line, const Place &place) {
  constexpr int kColumns = ConlluSentence::kColumns;
  int64_t columns = std::ranges::count(line, '\t') + 1;
  if (columns < kColumns || std::ranges::count(trimmed(line), '\t') >= kColumns)
    fail("{}: CoNLL-U has {} columns with tabs between them, and this line has {}", place.text(),
         kColumns, columns);
  std::array<std::string_view, kColumns> cells;
  for (std::string_view &cell : cells) {
    size_t tab = std::min(line.find('\t'), line.size());
    cell = trimmed(line.substr(0, tab));
    line.remove_prefix(std::min(tab + 1, line.size()));
  }
  Row::Kind kind = kindOf(cells[ConlluSentence::Id], place);
  if (cells[ConlluSentence::Form].empty())
    fail("{}: its FORM is empty", place.text());
  return {kind, formatted("{}", fmt::join(cells, "\t"))};
}

void keepInCell(std::span<char> text) {
  for (char &byte : text)
    if (byte == '\t' || byte == '\n' || byte == '\r')
      byte = ' ';
}

} // namespace

ConlluSentence::Row::Row(Kind kind, std::string_view id, std::string_view form) : kind(kind) {
  constexpr std::string_view kOthers = "\t_\t_\t_\t_\t_\t_\t_\t_";
  constexpr size_t kRoomToAnnotate = 32;
  line.reserve(id.size() + form.size() + kOthers.size() + kRoomToAnnotate);
  line.append(id).append(1, '\t').append(form).append(kOthers);
  keepInCell(std::span(line).subspan(id.size() + 1, form.size()));
}

std::string_view ConlluSentence::Row::cell(Column column) const {
  std::string_view rest = line;
  if (column == Misc)
    return rest.substr(rest.rfind('\t') + 1);
  for (int tabs = 0; tabs < column; rest.remove_prefix(1))
    tabs += rest.front() == '\t';
  return {rest.begin(), std::ranges::find(rest, '\t')};
}

void ConlluSentence::Row::set(Column column, std::string_view value) {
  std::string_view old = cell(column);
  size_t begin = old.data() - line.data();
  line.replace(begin, old.size(), value);
  keepInCell(std::span(line).subspan(begin, value.size()));
}

std::string_view ConlluSentence::Row::findItem(std::string_view start) const {
  std::string_view rest = cell(Misc);
  while (!rest.empty() && !rest.starts_with(start))
    rest.remove_prefix(std::min(rest.find('|'), rest.size() - 1) + 1);
  return rest.substr(0, rest.find('|'));
}

void ConlluSentence::Row::setItem(std::string_view key, std::string_view value) {
  if (std::string_view old = findItem(key); !old.empty()) {
    line.replace(old.data() - line.data() + key.size(), old.size() - key.size(), value);
    return;
  }
  if (line.ends_with("\t_"))
    line.pop_back();
  else if (line.back() != '\t')
    line += '|';
  line.append(key).append(value);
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
        rows.back().cell(Id) != std::to_string(++words))
      fail("{}: expected word {}, found {:.20}; a blank line must end each sentence", here.text(),
           words, rows.back().cell(Id));
    ++here.line;
  }
  return true;
}

std::vector<std::string> ConlluSentence::column(Column which) const {
  std::vector<std::string> cells;
  cells.reserve(rows.size());
  for (const Row &row : rows)
    if (row.kind == Row::Kind::Word)
      cells.emplace_back(row.cell(which));
  return cells;
}

std::string ConlluSentence::surface() const {
  std::string text;
  bool needsSpace = false;
  for (int64_t word = 0, lastSpelled = 0; const Row &row : rows) {
    if (row.kind == Row::Kind::EmptyNode || (row.kind == Row::Kind::Word && ++word <= lastSpelled))
      continue;
    if (row.kind == Row::Kind::Range)
      lastSpelled = std::strtoll(&row.line[row.line.find('-') + 1], nullptr, 10);
    text.append(needsSpace ? " " : "").append(row.cell(Form));
    needsSpace = row.findItem(kNoSpaceAfter) != kNoSpaceAfter;
  }
  return text;
}

std::string ConlluSentence::text() const {
  std::string text;
  for (const std::string &comment : comments)
    text += comment + '\n';
  text.reserve(std::transform_reduce(rows.begin(), rows.end(), text.size() + 1, std::plus(),
                                     [](const Row &row) { return row.line.size() + 1; }));
  for (const Row &row : rows)
    text.append(row.line).push_back('\n');
  text += '\n';
  return text;
}

bool isConlluComment(std::string_view line) {
  return line.starts_with("# new") ||
         (line.starts_with('#') && line.find('=') != std::string_view::npos);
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
