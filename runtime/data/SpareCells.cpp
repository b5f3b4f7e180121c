#include "runtime/data/SpareCells.h"

#include "runtime/support/Messages.h"

#include <cmath>

namespace weft::runtime {

constexpr size_t kMostLabelsKept = 10000;

static bool isFraction(double number) { return number != std::floor(number); }

void SpareCells::study(const Cells &cells) {
  if (!columns.label || cells.size() != width)
    return;
  std::string label = labelIn(trimmedCell(cells[*columns.label]));
  if (std::optional<double> number = numberIn(label)) {
    hasNumbers = true;
    hasFractions |= isFraction(*number);
  }
  if (!label.empty() && labels.size() < kMostLabelsKept)
    labels.insert(std::move(label));
}

bool SpareCells::isKnownLabel(const std::string &cell) const {
  std::string label = labelIn(trimmedCell(cell));
  return labels.contains(label) || (request.classes && request.classes->find(label)) ||
         (request.isLabel && request.isLabel(label));
}

bool SpareCells::isLikeLabel(const std::string &cell) const {
  if (isKnownLabel(cell))
    return true;
  std::string label = trimmedCell(cell);
  if (labels.empty())
    return splitAtSpaces(label).size() == 1;
  std::optional<double> number = numberIn(label);
  return number && hasNumbers && (hasFractions || request.prefersRating || !isFraction(*number));
}

/// Whether the comma or the semicolon after a text stands as it would in prose or in a number.
bool SpareCells::isSplitText(const Cells &cells, std::optional<size_t> column) const {
  if (separator == '\t' || !column || cells[*column].empty() || cells[*column + 1].empty())
    return false;
  auto isDigit = [](unsigned char byte) { return std::isdigit(byte) != 0; };
  char before = cells[*column].back(), after = cells[*column + 1].front();
  return after == ' ' || (separator == ',' && isDigit(before) && isDigit(after));
}

/// A number goes on only in digits.
bool SpareCells::isSplitLabel(const Cells &cells) const {
  if (!isSplitText(cells, columns.label))
    return false;
  const std::string &rest = cells[*columns.label + 1];
  return !numberIn(trimmed(cells[*columns.label])) ||
         (!rest.starts_with(' ') && isDigits(trimmed(rest)));
}

bool SpareCells::isAmbiguous(const Cells &cells) const {
  if (cells.size() == width)
    return false;
  if (isSplitText(cells, columns.text) || isSplitText(cells, columns.pair))
    return true;
  // Texts often hold commas, and a header says that no more cells were meant.
  if (!columns.label || *columns.label < std::max(columns.text.value(), columns.pair.value_or(0)))
    return isSplitLabel(cells) || (separator != '\t' && columns.recognised > 0);
  // A split text would have moved the label that follows it.
  const std::string &label = cells[*columns.label];
  bool mayHaveMoved = isLikeLabel(cells[*columns.label + cells.size() - width]);
  if (!request.needsLabel)
    return mayHaveMoved && !isKnownLabel(label);
  return mayHaveMoved || !isLikeLabel(label) || isSplitLabel(cells);
}

void SpareCells::drop(Cells &cells, const Place &place) {
  study(cells);
  if (cells.size() == width)
    return;
  if (isAmbiguous(cells))
    fail("{}: has {} cells, and the table has {} columns; {}, or else put a cell that holds {} in "
         "quotes{}",
         place.text(), cells.size(), width,
         columns.recognised > 0 ? "give each extra column a heading"
                                : "give every row the extra columns",
         separator == '\t' ? "a tab" : formatted("'{}'", separator),
         separator == ',' ? " and write a number with a point, not a decimal comma" : "");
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
