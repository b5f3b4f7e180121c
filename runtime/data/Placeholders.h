#pragma once

#include "runtime/data/Table.h"

namespace weft::runtime {

/// How R, NumPy, spreadsheets and databases write a number that is missing.
bool isMissingNumber(std::string_view label);

/// Tells whether a label such as `-` or `-1` stands for no label, which depends on the others.
class PlaceholderRule {
public:
  /// `classes` is null if they are to be learned.
  PlaceholderRule(bool areRatings, const Vocabulary *classes)
      : areRatings(areRatings), classes(classes) {}

  /// Returns true if `isMissing` cannot tell of this label until all have been studied.
  bool study(const std::string &label, const Place &place);
  bool isMissing(const std::string &label) const;
  /// Says how `-1` was read.
  void finish() const;

private:
  bool isClass(const std::string &placeholder) const;

  bool areRatings;
  const Vocabulary *classes;
  /// What the labels that are no placeholders have been.
  bool hasSign = false, hasNegative = false, hasZeroOrOne = false, hasOther = false;
  bool hasNumber = false, hasName = false;
  int64_t minusOnes = 0;
  Place firstMinusOne;
};

/// Passes rows on in order, and empties the labels that stand for none. The rows from the first
/// such one on may have to wait.
class Placeholders {
public:
  Placeholders(const TableRequest &request, const RowVisitor &visit)
      : rule(request.prefersRating, request.classes), visit(visit) {}

  void add(const TableRow &row);
  /// Passes on the rows that are waiting, and says how `-1` was read.
  void finish();

private:
  void pass(TableRow row);
  void hold(const TableRow &row);
  void passHeld();

  PlaceholderRule rule;
  const RowVisitor &visit;
  std::optional<Spool> held;
  std::vector<std::shared_ptr<const std::string>> files;
};

} // namespace weft::runtime
