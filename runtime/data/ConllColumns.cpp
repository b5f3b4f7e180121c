#include "runtime/data/TaggedFiles.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

constexpr size_t kLinesToJudge = 2000;

/// The columns of the first words of a file, without the lines that may be comments.
class ColumnSample {
public:
  explicit ColumnSample(Lines &lines) {
    std::vector<Cells> all;
    std::map<size_t, int> widths;
    lines.peek([&](const PlacedLine &line) {
      Cells cells = splitAtSpaces(line.text);
      if (cells.empty() || cells.front() == kDocumentStart) {
        all.emplace_back();
        return !widths.empty() && lines.pausesAfter(line);
      }
      if (!cells.front().starts_with('#')) {
        ++widths[cells.size()];
        all.push_back(std::move(cells));
      }
      return all.size() >= kLinesToJudge;
    });
    for (int most = 0; auto [size, count] : widths)
      if (size > 1 && count > most)
        std::tie(width, most) = std::pair(size, count);
    isNumbered = width > 2 && countUp(all);
    std::erase_if(all, [&](const Cells &cells) { return cells.size() != width; });
    rows = std::move(all);
  }

  bool hasEntities(size_t column) const {
    auto isTag = [&](const Cells &cells) { return isEntityTag(cells[column]); };
    return 2 * std::ranges::count_if(rows, isTag) > std::ssize(rows);
  }

  /// The last column of entity tags, unless it holds those nested in the first, as in GermEval.
  size_t findTags(size_t words) const {
    size_t last = width - 1;
    while (last > words && !hasEntities(last))
      --last;
    if (last == words)
      return width - 1;
    return hasEntities(words + 1) && encloses(words + 1, last) ? words + 1 : last;
  }

  /// That of most lines.
  size_t width = 2;
  /// Whether the first column counts the words.
  bool isNumbered = false;

private:
  /// An empty row stands between sentences.
  static bool countUp(std::span<const Cells> all) {
    int64_t counted = 0, others = 0;
    std::optional<double> before;
    for (const Cells &cells : all) {
      std::optional<double> number = cells.empty() ? std::nullopt : numberIn(cells.front());
      if (!cells.empty())
        ++(number && (before ? *number == *before + 1 : *number == 0 || *number == 1) ? counted
                                                                                      : others);
      before = number;
    }
    return counted > others;
  }

  /// Phrases such as `B-NP` enclose entities too, and are none.
  bool encloses(size_t outer, size_t inner) const {
    bool isWider = false;
    for (const Cells &cells : rows) {
      if (cells[outer].ends_with("-NP") || (cells[outer] == "O" && cells[inner] != "O"))
        return false;
      isWider |= cells[outer] != "O" && cells[inner] == "O";
    }
    return isWider;
  }

  std::vector<Cells> rows;
};

class ColumnReader {
public:
  ColumnReader(Lines &lines, const TagRequest &request, const SentenceVisitor &visit)
      : lines(lines), request(request), visit(visit), sample(lines),
        words(flagged("--text", request.flags.text).value_or(sample.isNumbered ? 1 : 0)) {
    std::optional<size_t> asked = flagged("--label", request.flags.label);
    tags = asked ? *asked : sample.findTags(words);
    hasEntities =
        sample.hasEntities(tags) || !(asked || (request.column && sample.width == words + 2));
  }

  void read() {
    std::vector<std::string> block;
    for (Place place; lines.nextBlock(block, place); endSentence())
      for (const std::string &line : block) {
        add(line, place);
        ++place.line;
      }
  }

private:
  std::optional<size_t> flagged(std::string_view flag, const std::string &value) const {
    if (value.empty())
      return std::nullopt;
    double number = isDigits(value) ? numberIn(value).value_or(0) : 0;
    if (number < 1 || number > static_cast<double>(sample.width))
      fail("{}: has {} columns without headings, so {} takes a number from 1 to {}, not '{}'",
           *lines.peekFilled(1).at(0).place.file, sample.width, flag, sample.width, value);
    return static_cast<size_t>(number) - 1;
  }

  /// Between tabs, a word may hold a space.
  Cells split(const std::string &line) const {
    Cells cells = splitAtSpaces(line), tabbed;
    if (cells.size() <= sample.width)
      return cells;
    for (std::string_view rest = trimmed(line); !rest.empty();) {
      size_t tab = std::min(rest.find('\t'), rest.size());
      tabbed.emplace_back(trimmed(rest.substr(0, tab)));
      rest = trimmed(rest.substr(tab));
    }
    return tabbed.size() == sample.width ? tabbed : cells;
  }

  /// Null if the line has none.
  const std::string *findTag(const Cells &cells) const {
    bool isLast = hasEntities && tags + 1 == sample.width && !sample.isNumbered;
    size_t column = isLast ? cells.size() - 1 : tags;
    if (std::max(column, words) >= cells.size() || column == words)
      return nullptr;
    bool fits = hasEntities ? isEntityTag(cells[column]) : cells.size() == sample.width;
    return fits ? &cells[column] : nullptr;
  }

  /// `#` and `#hashtag` are words where they have the columns of one.
  bool isComment(const Cells &cells) const {
    if (!cells.front().starts_with('#'))
      return false;
    if (sample.isNumbered || (cells.size() > 2 && cells[2] == "="))
      return true;
    if (findTag(cells))
      return cells.size() > sample.width && sentence.words.empty();
    return sentence.words.empty() || (cells.front() == "#" && cells.size() != sample.width);
  }

  void add(const std::string &line, const Place &place) {
    Cells cells = split(line);
    if (cells.front() == kDocumentStart ||
        (words < cells.size() && cells[words] == kDocumentStart)) {
      endSentence();
      return;
    }
    if (isComment(cells))
      return;
    // With a cell missing, the others would move into its place.
    if (sample.isNumbered && request.flags.text.empty() &&
        (!numberIn(cells.front()) ||
         (cells.size() < sample.width && line.find("\t\t") != std::string::npos)))
      fail("{}: expected a word's number and then the word, as in the other lines; found '{:.60}'",
           place.text(), trimmed(line));
    const std::string *tag = findTag(cells);
    if (!tag)
      fail("{}: expected a word and, in {}, a tag{}; found '{:.60}'", place.text(),
           tags + 1 == sample.width ? "the last column" : formatted("column {}", tags + 1),
           hasEntities ? " such as O or B-PER" : "", trimmed(line));
    if (sentence.words.empty())
      sentence.place = place;
    if (!std::exchange(sawWord, true))
      noticeColumns(place);
    sentence.words.push_back(cells[words]);
    sentence.labels.push_back(*tag);
  }

  void noticeColumns(const Place &place) const {
    if (request.needsTags && request.flags.label.empty() && tags + 1 != sample.width)
      notice("{}: the words are column {} and the tags column {}; --text and --label choose others",
             *place.file, words + 1, tags + 1);
  }

  void endSentence() {
    if (hasEntities)
      request.scheme.respell(sentence.labels);
    if (!sentence.words.empty())
      visit(sentence);
    sentence = {};
  }

  Lines &lines;
  const TagRequest &request;
  const SentenceVisitor &visit;
  ColumnSample sample;
  size_t words, tags = 0;
  bool hasEntities = true, sawWord = false;
  Sentence sentence;
};

} // namespace

void readConllColumns(Lines &lines, const TagRequest &request, const SentenceVisitor &visit) {
  ColumnReader(lines, request, visit).read();
}

} // namespace weft::runtime
