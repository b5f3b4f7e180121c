#include "runtime/data/SentenceReader.h"
#include "runtime/data/Spans.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

static void respellAsBioes(std::vector<std::string> &tags) {
  for (const Span &span : findSpans(std::vector<std::string_view>(tags.begin(), tags.end())))
    for (size_t word = span.first; word <= span.last; ++word)
      tags[word][0] = "IEBS"[2 * (word == span.first) + (word == span.last)];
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
