#pragma once

#include "runtime/data/Table.h"

namespace weft::runtime {

/// Passes rows on in order, and empties a label such as `-` or `-1` that stands for no label.
/// Whether it does depends on the other labels, so the rows from the first such one on may have to
/// wait.
class Placeholders {
public:
  Placeholders(const TableRequest &request, const RowVisitor &visit)
      : request(request), visit(visit) {}

  void add(const TableRow &row);
  /// Passes on the rows that are waiting, and says how `-1` was read.
  void finish();

private:
  bool isClass(const std::string &placeholder) const;
  void pass(TableRow row);
  void hold(const TableRow &row);
  void passHeld();

  const TableRequest &request;
  const RowVisitor &visit;
  /// What the labels that are no placeholders have been.
  bool hasSign = false, hasNegative = false, hasZeroOrOne = false, hasOther = false;
  bool hasNumber = false, hasName = false;
  std::optional<Spool> held;
  std::vector<std::shared_ptr<const std::string>> files;
  int64_t minusOnes = 0;
  Place firstMinusOne;
};

} // namespace weft::runtime
