#include "runtime/data/SentenceReader.h"

#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {

bool Sentence::isIncomplete() const { return words.empty() || std::ranges::count(labels, "") > 0; }

void readWords(Lines &lines, const SentenceVisitor &visit) {
  while (std::optional<Line> part = lines.nextPart())
    if (std::string text = withPlainSpaces(part->text); !isBlank(text))
      visit({lines.place(), splitAtSpaces(text), {}});
}

static RowVisitor asSentences(const SentenceVisitor &visit) {
  return [&](const TableRow &row) {
    if (row.pair)
      fail("{}: has two texts, and this task reads one; name its column with --text",
           row.place.text());
    visit({row.place, splitAtSpaces(onOneLine(withPlainSpaces(row.text))), {row.label}});
  };
}

void readLabelledText(TextFiles file, const TableRequest &request, const SentenceVisitor &visit) {
  readTable(std::move(file), request, asSentences(visit));
}

void readLabelledText(const TextSource &source, const TableRequest &request,
                      const SentenceVisitor &visit) {
  readTables(source, request, asSentences(visit));
}

} // namespace weft::runtime
