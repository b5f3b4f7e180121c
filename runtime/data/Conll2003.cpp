#include "runtime/data/SentenceReader.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

constexpr std::string_view kOutside = "O";

bool isOneOf(char prefix, std::string_view prefixes) {
  return prefixes.find(prefix) != std::string_view::npos;
}

/// Whether two neighbouring tags lie in one span. The rule is the same in IOB1, IOB2 and BIOES.
bool shareSpan(std::string_view before, std::string_view after) {
  return isOneOf(before[0], "BI") && isOneOf(after[0], "IE") && before.substr(1) == after.substr(1);
}

void respellAsBioes(std::vector<std::string> &tags) {
  bool begins = true;
  for (size_t word = 0; word < tags.size(); ++word) {
    bool ends = word + 1 == tags.size() || !shareSpan(tags[word], tags[word + 1]);
    if (tags[word] != kOutside)
      tags[word][0] = "IEBS"[2 * begins + ends];
    begins = ends;
  }
}

} // namespace

bool isEntityTag(std::string_view text) {
  return text == kOutside || (text.size() > 2 && isOneOf(text[0], "BIES") && text[1] == '-');
}

void readConll2003(Lines &lines, const SentenceVisitor &visit) {
  Sentence sentence;
  auto endSentence = [&] {
    respellAsBioes(sentence.labels);
    if (!sentence.words.empty())
      visit(sentence);
    sentence = {};
  };
  std::vector<std::string> block;
  for (Place place; lines.nextBlock(block, place); endSentence()) {
    for (const std::string &line : block) {
      std::vector<std::string> columns = splitAtSpaces(line);
      if (columns.front() == kDocumentStart) {
        endSentence();
      } else if (columns.size() < 2 || !isEntityTag(columns.back())) {
        fail(
            "{}: expected a word and, in the last column, a tag such as O or B-PER; found '{:.60}'",
            place.text(), trimmed(line));
      } else {
        if (sentence.words.empty())
          sentence.place = place;
        sentence.words.push_back(columns.front());
        sentence.labels.push_back(columns.back());
      }
      ++place.line;
    }
  }
}

} // namespace weft::runtime
