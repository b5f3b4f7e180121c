#pragma once

#include "runtime/data/Columns.h"

#include <set>

namespace weft::runtime {

/// Tells rows that end in spare cells from those in which a separator has split a cell in two.
class SpareCells {
public:
  SpareCells(char separator, size_t width, const Columns &columns)
      : separator(separator), width(width), columns(columns) {}

  /// Learns what labels look like from a row, if it is as wide as the table.
  void study(const Cells &cells);
  /// Drops the spare cells of a row. Refuses it if a cell that is used may have moved or been cut.
  void drop(Cells &cells, const Place &place);
  /// Says how many rows had spare cells, if any did.
  void finish() const;

private:
  bool isLikeLabel(const std::string &cell) const;
  bool hasSplitCell(const Cells &cells) const;
  bool isAmbiguous(const Cells &cells) const;

  char separator;
  size_t width;
  Columns columns;
  std::set<std::string> labels;
  bool hasNumbers = false;
  int64_t count = 0;
  Place first;
};

} // namespace weft::runtime
