#include "runtime/data/ColumnSample.h"
#include "runtime/data/TaggedFiles.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

class ColumnReader {
public:
  ColumnReader(Lines &lines, const TagRequest &request, const SentenceVisitor &visit)
      : lines(lines), request(request), visit(visit), sample(lines, request.needsTags),
        words(flagged("--text", request.flags.text).value_or(sample.ids)) {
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
    if (sample.width > 1)
      return tabbed.size() == sample.width ? tabbed : cells;
    // Among words alone, a line may still be a comment or have a tag.
    bool isMore = cells.front().starts_with('#') || isEntityTag(cells.back());
    return isMore && tabbed.size() == 1 ? cells : tabbed;
  }

  /// Null if the line has none.
  const std::string *findTag(const Cells &cells) const {
    bool isLast = hasEntities && tags + 1 == sample.width && sample.ids == 0;
    size_t column = isLast ? cells.size() - 1 : tags;
    if (std::max(column, words) >= cells.size() || column == words)
      return nullptr;
    bool fits = hasEntities ? isEntityTag(cells[column]) : cells.size() == sample.width;
    return fits ? &cells[column] : nullptr;
  }

  /// Where tags are not needed, they may be missing or be anything. But a line of running text is
  /// no word with columns after it.
  bool holdsWord(const Cells &cells, const std::string &line) const {
    if (findTag(cells))
      return true;
    if (request.needsTags || words >= cells.size())
      return false;
    bool hasColumns = sample.ids > 0 || !request.flags.text.empty() ||
                      trimmed(line).find('\t') != std::string_view::npos;
    return cells.size() == words + 1 || (cells.size() == sample.width && hasColumns) ||
           (cells.size() == words + 2 && isEntityTag(cells.back()));
  }

  /// As in CoNLL-U, `3-4` stands for words that follow it, and `5.1` for one that is left out.
  bool isBetweenWords(const std::string &id) const {
    size_t mark = id.find_first_of(sample.width == ConlluSentence::kColumns ? "-." : "-");
    return sample.countsPlainly && mark != std::string::npos && isDigits(id.substr(0, mark)) &&
           isDigits(id.substr(mark + 1));
  }

  /// `#` and `#hashtag` are words where they have the columns of one.
  bool isComment(const Cells &cells, const std::string &line) const {
    if (!cells.front().starts_with('#'))
      return false;
    if (sample.ids > 0 || (cells.size() > 2 && cells[2] == "="))
      return true;
    if (findTag(cells) || (cells.size() == sample.width && holdsWord(cells, line)))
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
    if (isComment(cells, line) || isBetweenWords(cells.front()))
      return;
    // With a cell missing, the others would move into its place.
    if (sample.ids > 0 && request.flags.text.empty() &&
        (words >= cells.size() || !mayBeId(cells[words - 1]) ||
         (cells.size() < sample.width && line.find("\t\t") != std::string::npos)))
      fail("{}: expected a word's number and then the word, as in the other lines; found '{:.60}'",
           place.text(), trimmed(line));
    if (!holdsWord(cells, line))
      refuse(line, place);
    if (sentence.words.empty())
      sentence.place = place;
    if (!std::exchange(sawWord, true))
      noticeColumns(place);
    sentence.words.push_back(cells[words]);
    if (request.needsTags)
      sentence.labels.push_back(*findTag(cells));
  }

  [[noreturn]] void refuse(const std::string &line, const Place &place) const {
    if (!request.needsTags)
      fail("{}: expected one word on each line, in column {}; found '{:.60}'. For sentences, give "
           "--format text",
           place.text(), words + 1, trimmed(line));
    if (words + 1 == sample.width && sample.ids > 0)
      fail("{}: has a number and a word but no tag; if the numbers are the words, give --text 1",
           place.text());
    fail("{}: expected a word and, in {}, a tag{}; found '{:.60}'", place.text(),
         tags + 1 == sample.width ? "the last column" : formatted("column {}", tags + 1),
         hasEntities ? " such as O or B-PER" : "", trimmed(line));
  }

  void noticeColumns(const Place &place) const {
    if (request.needsTags && request.flags.label.empty() && tags + 1 != sample.width)
      notice("{}: the words are column {} and the tags column {}; --text and --label choose others",
             *place.file, words + 1, tags + 1);
    else if (request.flags.text.empty() && words > (sample.counts ? 1 : 0))
      notice("{}: the words are column {}; --text chooses another", *place.file, words + 1);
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
