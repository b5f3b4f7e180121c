#include "runtime/data/Table.h"

#include "runtime/data/BareLines.h"
#include "runtime/data/Placeholders.h"
#include "runtime/data/SpareCells.h"
#include "runtime/io/JsonRecords.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

constexpr std::string_view kSeparators = "\t;,";
/// A header lies within so many lines that are not blank.
constexpr size_t kSampleLines = 20;
/// So many are searched for the label of a row with spare cells.
constexpr size_t kLinesForLabels = 2000;

TableRow rowOf(const Cells &cells, const Columns &columns, const Place &place) {
  TableRow row{place, trimmedCell(cells[columns.text.value()]), {}, {}};
  if (columns.pair)
    row.pair = trimmedCell(cells[*columns.pair]);
  if (columns.label)
    row.label = labelIn(trimmedCell(withPlainSpaces(cells[*columns.label])));
  return row;
}

/// The value under the key that stands for `heading`, as a table would spell it.
std::string cellIn(const JsonRecord &record, const std::string &heading) {
  const Json *value = findMember(record.object, {headingKey(heading)});
  if (!value)
    return "";
  if (value->is_structured())
    fail("{}: '{}' holds an {}, where a text or a number was expected", record.place.text(),
         heading, value->type_name());
  return value->is_string() ? value->get<std::string>() : value->dump();
}

Cells keysOf(const JsonRecord &record) {
  Cells keys;
  for (const auto &[key, value] : record.object.items())
    keys.push_back(key);
  return keys;
}

/// Reads JSON. Any record may lack a key, so the first ones choose the keys together.
class JsonTable {
public:
  JsonTable(const TableRequest &request, const RowVisitor &visit)
      : request(request), visit(visit) {}

  void read(JsonRecords records) {
    std::vector<JsonRecord> sample = records.takeSample();
    chooseKeys(sample);
    if (!columns.areComplete && !request.needsLabel)
      refuse(sample.front());
    for (const JsonRecord &record : sample)
      add(record);
    while (!records.atEnd())
      add(records.next());
    if (!columns.areComplete)
      refuse(sample.front());
  }

private:
  [[noreturn]] void refuse(const JsonRecord &record) const {
    refuseColumns(keysOf(record), request, record.place);
  }

  /// Takes those that most of the complete records would.
  void chooseKeys(std::span<const JsonRecord> sample) {
    std::map<Cells, int> votes;
    for (int most = 0; const JsonRecord &record : sample) {
      Cells keys = keysOf(record), chosen;
      Columns found = findColumns(keys, request);
      if (!found.areComplete)
        continue;
      checkDistinct(keys, found, record.place);
      for (std::optional<size_t> used : {found.text, found.pair, found.label})
        chosen.push_back(used ? headingKey(keys[*used]) : "");
      if (++votes[chosen] > most) {
        ++most;
        headings = std::move(keys);
        columns = found;
      }
    }
  }

  void add(const JsonRecord &record) {
    if (!columns.areComplete)
      chooseKeys({&record, 1});
    if (!columns.areComplete) {
      visit({record.place, {}, {}, {}});
      return;
    }
    Cells cells(headings.size());
    for (std::optional<size_t> used : {columns.text, columns.pair, columns.label})
      if (used)
        cells[*used] = cellIn(record, headings[*used]);
    visit(rowOf(cells, columns, record.place));
  }

  const TableRequest &request;
  const RowVisitor &visit;
  Cells headings;
  Columns columns;
};

bool mayBeHeading(const std::string &cell) {
  return splitAtSpaces(cell).size() <= 1 && !cell.ends_with('.');
}

/// Reads a file that is not JSON.
class TableFile {
public:
  TableFile(TextFiles file, const TableRequest &request, const RowVisitor &visit)
      : lines(std::move(file)), request(request), visit(visit),
        sample(lines.peekFilled(kSampleLines)) {}

  void read() {
    std::optional<Shape> shape = findHeader();
    if (!shape && (hasFlags() || hasBareColumns()))
      shape = findHeadless();
    if (shape) {
      readRows(*shape);
    } else if (request.bare == TableRequest::Bare::Labelled) {
      readLabelledLines(lines, visit);
    } else {
      checkUnlabelled(sample, request.isLabel);
      readTextLines(lines, visit);
    }
  }

private:
  struct Shape {
    /// The header, or else the first row.
    const PlacedLine *first;
    char separator;
    Cells cells;
    Columns columns;

    bool hasHeader() const { return columns.recognised > 0; }
  };

  bool hasFlags() const {
    const ColumnFlags &flags = request.flags;
    return !flags.text.empty() || !flags.pair.empty() || !flags.label.empty();
  }
  bool isNamed() const { return !sample.empty() && isNamedAsTable(*sample.front().place.file); }

  Shape shapeOf(const PlacedLine &line, char separator) const {
    Cells cells = splitCells(line.text, separator);
    return {&line, separator, cells, findColumns(cells, request)};
  }

  /// The first line with the most headings that are known. Those above it are a title.
  std::optional<Shape> findHeader() const {
    std::optional<Shape> best;
    auto merit = [](const Shape &shape) {
      return std::pair(shape.columns.recognised, countFilled(shape.cells) > 1);
    };
    for (const PlacedLine &line : sample)
      for (char separator : kSeparators)
        if (Shape shape = shapeOf(line, separator); shape.columns.areComplete &&
                                                    shape.hasHeader() && isCredible(shape) &&
                                                    (!best || merit(shape) > merit(*best)))
          best = shape;
    if (best && best->cells.size() == 1)
      best->separator = '\t';
    return best;
  }

  static int64_t countFilled(const Cells &cells) {
    return std::ssize(cells) - std::ranges::count_if(cells, isBlank);
  }

  /// One known word may be chance, in a file that might be bare lines.
  bool isCredible(const Shape &header) const {
    if (header.columns.recognised > 1 || hasFlags() || isNamed())
      return true;
    return header.first == &sample.front() && mayBeHeader(header);
  }

  /// A text such as "Review" or "Comment, please" is a header only with a row like it below.
  bool mayBeHeader(const Shape &shape) const {
    bool mayBeText = request.bare == TableRequest::Bare::Texts &&
                     (shape.cells.size() == 1 || shape.cells[1].starts_with(' '));
    bool hasRow = shape.first != &sample.back() &&
                  (shape.cells.size() == 1 ||
                   splitCells(shape.first[1].text, shape.separator).size() == shape.cells.size());
    return std::ranges::all_of(shape.cells, mayBeHeading) && (hasRow || !mayBeText);
  }

  /// Whether lines with no known header are rows of a table all the same.
  bool hasBareColumns() const {
    if (sample.empty())
      return false;
    Shape shape = likeliestShape();
    if (shape.cells.size() < 2)
      return false;
    if (shape.hasHeader() && mayBeHeader(shape))
      return true;
    if (shape.separator == '\t')
      return request.bare == TableRequest::Bare::Labelled && endsInLabels('\t');
    return isNamed() || (sample.size() > 1 && endsInLabels(shape.separator));
  }

  /// Whether each line ends with a separator and one word, and some have many words before that.
  bool endsInLabels(char separator) const {
    constexpr size_t kMostWordsInLabel = 2;
    bool hasSentence = false;
    for (const PlacedLine &line : sample) {
      std::string_view text = trimmed(line.text);
      size_t last = text.rfind(separator);
      if (last == std::string_view::npos || text.find(' ', last) != std::string_view::npos)
        return false;
      hasSentence |= splitAtSpaces(text.substr(0, last)).size() > kMostWordsInLabel;
    }
    return hasSentence;
  }

  /// The separator and the number of cells that most lines agree on, at the first such line.
  Shape likeliestShape() const {
    Shape best = shapeOf(sample.front(), '\t');
    int64_t most = 0;
    for (char separator : kSeparators) {
      std::vector<size_t> widths;
      widths.reserve(sample.size());
      for (const PlacedLine &line : sample)
        widths.push_back(splitCells(line.text, separator).size());
      for (size_t line = 0; line < widths.size(); ++line)
        if (int64_t agreeing = std::ranges::count(widths, widths[line]);
            widths[line] > 1 && agreeing > most) {
          Shape shape = shapeOf(sample[line], separator);
          if (most > 0 && separator != best.separator && best.columns.areComplete &&
              !shape.columns.areComplete)
            continue;
          most = agreeing;
          best = shape;
        }
    }
    return best;
  }

  /// Refuses a table whose columns the flags do not number.
  std::optional<Shape> findHeadless() const {
    if (sample.empty())
      return std::nullopt;
    Shape shape = likeliestShape();
    if (!shape.columns.areComplete)
      refuseColumns(shape.cells, request, shape.first->place);
    return shape;
  }

  /// No label holds a quote, so one in quotes shows that the file quotes its cells.
  static bool quotesLabel(const Shape &shape) {
    return shape.columns.label && shape.first->text.starts_with('"') &&
           ('\t' + shape.first->text + '\t')
                   .find("\t\"" + shape.cells[*shape.columns.label] + "\"\t") != std::string::npos;
  }

  void readRows(const Shape &shape) {
    if (shape.hasHeader()) {
      checkDistinct(shape.cells, shape.columns, shape.first->place);
      if (shape.cells.size() == 1 && !isNamed() && !hasFlags())
        notice("{}: '{:.40}' is read as a header; if it is a text, give --format text",
               shape.first->place.text(), trimmed(shape.first->text));
      while (lines.next() && lines.place().line < shape.first->place.line) {
      }
    }
    bool quotesAll =
        (shape.hasHeader() ? shape.first->text.starts_with('"') : quotesLabel(shape)) ||
        (shape.cells.size() == 1 && isNamed());
    CellReader reader(lines, shape.separator, shape.cells.size(), quotesAll);
    SpareCells spare(shape.separator, shape.cells.size(), shape.columns, request);
    for (const PlacedLine &line : sample)
      if (line.place.line > (shape.hasHeader() ? shape.first->place.line : 0))
        spare.study(splitCells(line.text, shape.separator));
    BlankRows lone(lines, visit);
    Cells cells;
    for (Place place; reader.next(cells, place);) {
      if (shape.separator == ';' && shape.columns.label)
        respellDecimalComma(cells[*shape.columns.label]);
      if (spare.isAmbiguous(cells) && !lines.pauses())
        for (const PlacedLine &line : lines.peekFilled(kLinesForLabels))
          spare.study(splitCells(line.text, shape.separator));
      spare.drop(cells, place);
      if (cells.size() == 1)
        lone.add(rowOf(cells, shape.columns, place));
      else if (countFilled(cells) > 0 &&
               !(shape.hasHeader() && cells.size() > 1 && cells == shape.cells))
        visit(rowOf(cells, shape.columns, place));
    }
    spare.finish();
  }

  static void respellDecimalComma(std::string &cell) {
    std::string pointed(trimmed(cell));
    std::ranges::replace(pointed, ',', '.');
    if (numberIn(pointed))
      cell = pointed;
  }

  Lines lines;
  const TableRequest &request;
  const RowVisitor &visit;
  std::vector<PlacedLine> sample;
};

} // namespace

void readTable(TextFiles file, const TableRequest &request, const RowVisitor &visit) {
  if (request.bare == TableRequest::Bare::OnlyTexts || file.current().isQuoted()) {
    Lines lines(std::move(file));
    readTextLines(lines, visit);
  } else if (beginsJson(file)) {
    JsonTable(request, visit).read(JsonRecords(std::move(file)));
  } else {
    TableFile(std::move(file), request, visit).read();
  }
}

void readTables(const TextSource &source, const TableRequest &request, const RowVisitor &visit) {
  Placeholders placeholders(request, visit);
  RowVisitor settle = [&](const TableRow &row) { placeholders.add(row); };
  forEachFile(source, [&](TextFiles file) {
    readTable(std::move(file), request, request.needsLabel ? settle : visit);
  });
  placeholders.finish();
}

bool isNamedAsTable(const Path &file) {
  std::string extension = extensionOf(file);
  return extension == ".csv" || extension == ".tsv" || extension == ".jsonl" ||
         extension == ".json";
}

bool beginsTable(TextFiles &file) {
  std::string_view ahead = file.current().lookAhead();
  std::string first(ahead.substr(0, std::min(ahead.find_first_of("\r\n"), validUtf8Prefix(ahead))));
  return beginsJson(file) || std::ranges::any_of(kSeparators, [&](char separator) {
           Cells cells = splitCells(first, separator);
           Columns columns = findColumns(cells, {});
           return columns.recognised > 1 ||
                  (columns.text && cells.size() > 1 && !cells[1].starts_with(' ') &&
                   std::ranges::all_of(cells, mayBeHeading));
         });
}

void checkUnlabelled(std::span<const PlacedLine> sample, const LabelTest &isLabel) {
  constexpr size_t kMostByChance = 4;
  auto beginsWithLabel = [&](const PlacedLine &line, std::string_view separators) {
    std::string_view text = trimmed(line.text);
    size_t end = text.find_first_of(separators);
    return end != std::string_view::npos && isLabel(labelIn(text.substr(0, end)));
  };
  auto all = [&](std::string_view separators) {
    return std::ranges::all_of(
        sample, [&](const PlacedLine &line) { return beginsWithLabel(line, separators); });
  };
  if (!isLabel || sample.empty() || !(all(kSpaces) || all("\t")))
    return;
  if (sample.size() > kMostByChance || all("\t"))
    fail("{}: this line may be text or something else; give --format text or --format labelled",
         sample.front().place.text());
  notice("{}: its first word is read as text; if it is a label, give --format labelled",
         sample.front().place.text());
}

std::string labelIn(std::string_view cell) {
  cell = trimmed(cell);
  size_t sign = cell.starts_with('-') ? 1 : 0, point = cell.find_first_not_of("0123456789", sign);
  bool isWhole = point > sign && point < cell.size() && cell[point] == '.' &&
                 cell.find_first_not_of('0', point + 1) == std::string_view::npos;
  return std::string(isWhole ? cell.substr(0, point) : cell);
}

} // namespace weft::runtime
