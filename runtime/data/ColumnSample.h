#pragma once

#include "runtime/data/Cells.h"

namespace weft::runtime {

/// Digits with punctuation, such as `7`, `1-2` or `3.`, or a name that ends in a number, as `w7`.
bool mayBeId(std::string_view cell);

/// What the first lines of a file with a word on each show of its columns.
class ColumnSample {
public:
  /// Leaves the lines to be read. Without `needsTags`, a word may stand alone.
  ColumnSample(Lines &lines, bool needsTags);

  bool hasEntities(size_t column) const;
  /// The last column of entity tags, unless it holds those nested in the first, as in GermEval.
  size_t findTags(size_t words) const;

  /// That of most lines.
  size_t width;
  /// How many columns come before the word and say where it stands.
  size_t ids = 0;
  /// Whether the first column counts the words, and whether it does so in whole numbers.
  bool counts = false, countsPlainly = false;

private:
  template <typename Test>
  bool holdsMostly(size_t column, const Test &test) const;
  bool countsUp(size_t column) const;
  bool namesSentences(size_t column) const;
  size_t countIds(bool needsTags) const;
  bool encloses(size_t outer, size_t inner) const;

  struct Row {
    Cells cells;
    bool beginsSentence;
  };
  /// Those of `width` cells that cannot be comments.
  std::vector<Row> rows;
};

} // namespace weft::runtime
