#pragma once

#include "runtime/data/Cells.h"
#include "runtime/data/Dataset.h"
#include "runtime/support/Json.h"

namespace weft::runtime {

/// What a table is read for.
struct ColumnRequest {
  ColumnFlags flags;
  /// Whether headings such as `score` go before those such as `label`.
  bool prefersRating = false;
  bool needsLabel = true;
};

/// The positions of a table's columns.
struct Columns {
  std::optional<size_t> text, pair, label;
  /// How many of them were found by their headings, or have a usual one.
  int recognised = 0;
  /// Whether all are there that the request needs or names.
  bool areComplete = false;
};

/// A heading without its case, spaces and ASCII punctuation.
std::string headingKey(std::string_view heading);

/// The value under the first of `keys` that an object has, unless it is null. They are spelled as
/// `headingKey` gives them.
const Json *findMember(const Json &object, std::initializer_list<std::string_view> keys);

/// The usual headings of a text or a pair, as a field names its column.
std::string usualTextColumn();

/// Takes the columns that the flags name, and finds the others by their usual headings.
Columns findColumns(const Cells &headings, const ColumnRequest &request);

/// Refuses headings of which one that is used comes twice.
void checkDistinct(const Cells &headings, const Columns &columns, const Place &place);

/// Says which columns there are, and which flags would bind those that are missing.
[[noreturn]] void refuseColumns(const Cells &headings, const ColumnRequest &request,
                                const Place &place);

} // namespace weft::runtime
