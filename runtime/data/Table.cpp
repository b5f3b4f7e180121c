#include "runtime/data/Table.h"

#include "runtime/data/BareLines.h"
#include "runtime/data/JsonRecords.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

constexpr std::string_view kSeparators = "\t;,";
/// A header lies within so many lines that are not blank.
constexpr size_t kSampleLines = 20;

std::string trimmedCell(std::string_view cell) {
  constexpr std::string_view kBlanks = " \t\f\v\r\n";
  cell.remove_prefix(std::min(cell.find_first_not_of(kBlanks), cell.size()));
  return std::string(cell.substr(0, cell.find_last_not_of(kBlanks) + 1));
}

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

/// The keys of the first record are the headings.
void readJsonTable(JsonRecords records, const TableRequest &request, const RowVisitor &visit) {
  Cells headings;
  Columns columns;
  while (!records.atEnd()) {
    JsonRecord record = records.next();
    if (!columns.areComplete) {
      for (const auto &[key, value] : record.object.items())
        headings.push_back(key);
      columns = findColumns(headings, request);
      if (!columns.areComplete)
        refuseColumns(headings, request, record.place);
      checkDistinct(headings, columns, record.place);
    }
    Cells cells(headings.size());
    for (std::optional<size_t> used : {columns.text, columns.pair, columns.label})
      if (used)
        cells[*used] = cellIn(record, headings[*used]);
    visit(rowOf(cells, columns, record.place));
  }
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
      checkUnlabelled();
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
    return header.first == &sample.front() && std::ranges::all_of(header.cells, mayBeHeading);
  }

  static bool mayBeHeading(const std::string &cell) {
    return splitAtSpaces(cell).size() <= 1 && !cell.ends_with('.');
  }

  /// Whether lines with no known header are rows of a table all the same.
  bool hasBareColumns() const {
    if (sample.empty())
      return false;
    Shape shape = likeliestShape();
    if (shape.cells.size() < 2)
      return false;
    if (shape.hasHeader() && std::ranges::all_of(shape.cells, mayBeHeading))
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
          most = agreeing;
          best = shapeOf(sample[line], separator);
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

  void checkUnlabelled() const {
    auto beginsWithLabel = [&](const PlacedLine &line) {
      std::vector<std::string> words = splitAtSpaces(line.text);
      return words.size() > 1 && request.isLabel(labelIn(words.front()));
    };
    if (request.isLabel && !sample.empty() && std::ranges::all_of(sample, beginsWithLabel))
      fail("{}: this line may be text or something else; give --format text or --format labelled",
           sample.front().place.text());
  }

  void readRows(const Shape &shape) {
    if (shape.hasHeader()) {
      checkDistinct(shape.cells, shape.columns, shape.first->place);
      while (lines.next() && lines.place().line < shape.first->place.line) {
      }
    }
    bool quotesAll = (shape.hasHeader() && shape.first->text.starts_with('"')) ||
                     (shape.cells.size() == 1 && isNamed());
    CellReader reader(lines, shape.separator, shape.cells.size(), quotesAll);
    BlankRows lone(visit);
    Cells cells;
    for (Place place; reader.next(cells, place);) {
      if (shape.separator == ';' && shape.columns.label)
        respellDecimalComma(cells[*shape.columns.label]);
      if (cells.size() == 1)
        lone.add(rowOf(cells, shape.columns, place));
      else if (countFilled(cells) > 0 && !(shape.hasHeader() && cells == shape.cells))
        visit(rowOf(cells, shape.columns, place));
    }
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
  if (request.bare == TableRequest::Bare::OnlyTexts) {
    Lines lines(std::move(file));
    readTextLines(lines, visit);
  } else if (beginsJson(file)) {
    readJsonTable(JsonRecords(std::move(file)), request, visit);
  } else {
    TableFile(std::move(file), request, visit).read();
  }
}

void readTables(const TextSource &source, const TableRequest &request, const RowVisitor &visit) {
  forEachFile(source, [&](TextFiles file) { readTable(std::move(file), request, visit); });
}

bool isNamedAsTable(const Path &file) {
  std::string extension =
      lowerCase((file.extension() == ".gz" ? file.stem() : file).extension().string());
  return extension == ".csv" || extension == ".tsv" || extension == ".jsonl" ||
         extension == ".json";
}

std::string labelIn(std::string_view cell) {
  cell = trimmed(cell);
  if (cell == "-")
    return "";
  size_t sign = cell.starts_with('-') ? 1 : 0, point = cell.find_first_not_of("0123456789", sign);
  bool isWhole = point > sign && point < cell.size() && cell[point] == '.' &&
                 cell.find_first_not_of('0', point + 1) == std::string_view::npos;
  return std::string(isWhole ? cell.substr(0, point) : cell);
}

} // namespace weft::runtime
