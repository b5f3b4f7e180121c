#pragma once

#include "runtime/data/Table.h"

namespace weft::runtime {

/// The two forms of a file that has no columns.
void readLabelledLines(Lines &lines, const RowVisitor &visit);
void readTextLines(Lines &lines, const RowVisitor &visit);

/// Passes rows on, and holds blank ones back until another follows them or the input pauses.
class BlankRows {
public:
  BlankRows(Lines &lines, const RowVisitor &visit) : lines(lines), visit(visit) {}

  void add(const TableRow &row);

private:
  Lines &lines;
  const RowVisitor &visit;
  TableRow firstBlank;
  int64_t blanks = 0;
};

} // namespace weft::runtime
