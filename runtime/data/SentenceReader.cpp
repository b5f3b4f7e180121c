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

void readLabelledText(const TextSource &source, const ColumnRequest &columns,
                      const SentenceVisitor &visit) {
  readTables(source, {columns}, [&](const TableRow &row) {
    if (row.pair)
      fail("{}: has two texts, and this task reads one; name its column with --text",
           row.place.text());
    visit({row.place, splitAtSpaces(onOneLine(withPlainSpaces(row.text))), {row.label}});
  });
}

} // namespace weft::runtime
