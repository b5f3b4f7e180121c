#pragma once

#include "runtime/data/Columns.h"

#include <functional>

namespace weft::runtime {

/// A row of a table, whatever its format. Its cells are trimmed, and may be empty.
struct TableRow {
  Place place;
  std::string text;
  /// Absent if the table has one text in a row.
  std::optional<std::string> pair;
  std::string label;
};

using LabelTest = std::function<bool(const std::string &)>;

struct TableRequest : ColumnRequest {
  /// What the lines of a file with no columns hold.
  enum class Bare : uint8_t {
    /// A label, a space or a tab, and a text.
    Labelled,
    /// A text, or two with a tab between them.
    Texts,
    /// The same, and no file has columns.
    OnlyTexts
  };

  Bare bare = Bare::Labelled;
  /// If set, bare texts are refused as ambiguous if they look labelled by this.
  LabelTest isLabel = nullptr;
  /// The classes, unless they are to be learned.
  const Vocabulary *classes = nullptr;
};

using RowVisitor = std::function<void(const TableRow &)>;

/// Reads one file of CSV, TSV, JSON Lines, a JSON array or bare lines, as its start shows it to be.
/// Empty rows are left out, but those of a file with one column only at its end.
void readTable(TextFiles file, const TableRequest &request, const RowVisitor &visit);
/// Where a label is needed, one that stands for no label comes empty.
void readTables(const TextSource &source, const TableRequest &request, const RowVisitor &visit);

/// Whether a file's name says that it has columns.
bool isNamedAsTable(const Path &file);

/// Whether a file that is yet to be read begins with JSON, or with a header of several columns.
bool beginsTable(TextFiles &file);
/// Refuses lines of text of which more begin with a label than would by chance, and notes a few.
void checkUnlabelled(std::span<const PlacedLine> sample, const LabelTest &isLabel);

/// Spells a whole number one way.
std::string labelIn(std::string_view cell);

} // namespace weft::runtime
