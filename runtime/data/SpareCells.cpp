#include "runtime/data/SpareCells.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <array>

namespace weft::runtime {

constexpr size_t kMostLabelsKept = 10000;

void SpareCells::study(const Cells &cells) {
  if (!columns.label || cells.size() != width)
    return;
  if (std::string label = trimmedCell(cells[*columns.label]); numberIn(label))
    hasNumbers = true;
  else if (!label.empty() && labels.size() < kMostLabelsKept)
    labels.insert(std::move(label));
}

bool SpareCells::isLikeLabel(const std::string &cell) const {
  std::string label = trimmedCell(cell);
  if (!hasNumbers && labels.empty())
    return splitAtSpaces(label).size() == 1;
  return numberIn(label) ? hasNumbers : labels.contains(label);
}

/// Whether a comma or a semicolon after a used cell stands as it would in prose or in a number.
bool SpareCells::hasSplitCell(const Cells &cells) const {
  if (separator == '\t')
    return false;
  return std::ranges::any_of(
      std::array{columns.text, columns.pair, columns.label}, [&](std::optional<size_t> used) {
        if (!used || cells[*used].empty() || cells[*used + 1].empty())
          return false;
        auto isDigit = [](unsigned char byte) { return std::isdigit(byte) != 0; };
        char before = cells[*used].back(), after = cells[*used + 1].front();
        return after == ' ' || (separator == ',' && isDigit(before) && isDigit(after));
      });
}

bool SpareCells::isAmbiguous(const Cells &cells) const {
  if (hasSplitCell(cells))
    return true;
  size_t lastText = std::max(columns.text.value(), columns.pair.value_or(0));
  // A split text would have moved a label that follows it.
  if (columns.label > lastText)
    return !isLikeLabel(cells[*columns.label]) ||
           isLikeLabel(cells[*columns.label + cells.size() - width]);
  // Texts often hold commas, and a header says that no more cells were meant.
  return separator != '\t' && columns.recognised > 0;
}

void SpareCells::drop(Cells &cells, const Place &place) {
  study(cells);
  if (cells.size() == width)
    return;
  if (isAmbiguous(cells))
    fail("{}: has {} cells, and the table has {} columns; put a cell that holds {} in quotes{}",
         place.text(), cells.size(), width,
         separator == '\t' ? "a tab" : formatted("'{}'", separator),
         separator == ',' ? ", and write a number with a point, not a decimal comma" : "");
  if (count++ == 0)
    first = place;
  cells.resize(width);
}

void SpareCells::finish() const {
  if (count > 0)
    notice("{}: rows whose cells after column {} were ignored: {}, the first at line {}",
           *first.file, width, count, first.line);
}

} // namespace weft::runtime
