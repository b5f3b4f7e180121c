#pragma once

#include "runtime/data/Table.h"

#include <set>

namespace weft::runtime {

/// Tells rows that end in spare cells from those in which a separator has split a cell in two.
class SpareCells {
public:
  SpareCells(char separator, size_t width, const Columns &columns, const TableRequest &request)
      : separator(separator), width(width), columns(columns), request(request) {}

  /// Learns what labels look like from a row, if it is as wide as the table.
  void study(const Cells &cells);
  /// Whether a row has spare cells and a cell that is used may have moved or been cut.
  bool isAmbiguous(const Cells &cells) const;
  /// Drops the spare cells of a row. Refuses it if it is ambiguous.
  void drop(Cells &cells, const Place &place);
  /// Says how many rows had spare cells, if any did.
  void finish() const;

private:
  bool isKnownLabel(const std::string &cell) const;
  bool isLikeLabel(const std::string &cell) const;
  bool isSplitText(const Cells &cells, std::optional<size_t> column) const;
  bool isSplitLabel(const Cells &cells) const;

  char separator;
  size_t width;
  Columns columns;
  const TableRequest &request;
  std::set<std::string> labels;
  bool hasNumbers = false, hasFractions = false;
  int64_t count = 0;
  Place first;
};

} // namespace weft::runtime
