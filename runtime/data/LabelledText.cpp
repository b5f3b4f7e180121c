#include "runtime/data/SentenceReader.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

/// The lines of one file, whose first decides whether a tab or a space ends a label.
class LabelledLines {
public:
  /// Empty for a header.
  std::optional<Sentence> parse(std::string_view line, const Place &place) {
    bool hasTab = line.find('\t') < line.find_last_not_of(kSpaces);
    if (!hasTabs && (hasTab || splitAtSpaces(line).size() > 1))
      hasTabs = hasTab;
    Sentence sentence = hasTabs == true ? splitAtTab(line, place) : splitAtSpace(line, place);
    if (looksLikeTable(sentence.labels.front()))
      fail("{}: '{:.40}' looks like a row of a table; expected a label, a space or a tab, and a "
           "sentence",
           place.text(), trimmed(line));
    if (std::exchange(isFirst, false) && isHeader(sentence))
      return std::nullopt;
    return sentence;
  }

private:
  static Sentence splitAtTab(std::string_view line, const Place &place) {
    size_t tab = std::min(line.find('\t'), line.size());
    if (tab == line.size() && splitAtSpaces(line).size() > 1)
      fail("{}: has no tab after its label, as the lines before it do", place.text());
    if (trimmed(line.substr(tab)).find('\t') != std::string_view::npos)
      fail("{}: has more than two columns; expected a label, a tab and a sentence", place.text());
    return {place, splitAtSpaces(line.substr(tab)), {labelIn(line.substr(0, tab))}};
  }

  static Sentence splitAtSpace(std::string_view line, const Place &place) {
    std::vector<std::string> words = splitAtSpaces(line);
    std::string label = labelIn(words.front());
    words.erase(words.begin());
    return {place, std::move(words), {label}};
  }

  bool looksLikeTable(const std::string &label) const {
    return label.starts_with('"') ||
           (hasTabs != true && label.find_first_of(",;") != std::string::npos);
  }

  static bool isHeader(const Sentence &first) {
    if (first.words.size() != 1)
      return false;
    if (lowerCase(first.words.front()) == "label")
      fail("{}: the column of labels must come first", first.place.text());
    return lowerCase(first.labels.front()) == "label";
  }

  std::optional<bool> hasTabs;
  bool isFirst = true;
};

} // namespace

std::string labelIn(std::string_view cell) {
  cell = trimmed(cell);
  if (cell == "-")
    return "";
  size_t sign = cell.starts_with('-') ? 1 : 0, point = cell.find_first_not_of("0123456789", sign);
  bool isWhole = point > sign && point < cell.size() && cell[point] == '.' &&
                 cell.find_first_not_of('0', point + 1) == std::string_view::npos;
  return std::string(isWhole ? cell.substr(0, point) : cell);
}

void readWords(Lines &lines, const SentenceVisitor &visit) {
  while (std::optional<Line> part = lines.nextPart())
    if (std::string text = withPlainSpaces(part->text); !isBlank(text))
      visit({lines.place(), splitAtSpaces(text), {}});
}

void readLabelledText(Lines &lines, const SentenceVisitor &visit) {
  LabelledLines file;
  while (std::optional<std::string_view> line = lines.next()) {
    if (lines.place().line == 1)
      file = {};
    std::string text = withPlainSpaces(*line);
    if (isBlank(text))
      continue;
    if (std::optional<Sentence> sentence = file.parse(text, lines.place()))
      visit(*sentence);
  }
}

} // namespace weft::runtime
