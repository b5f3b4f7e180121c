// Records, which are what every format of data is read as.

#pragma once

#include "runtime/data/Conllu.h"
#include "runtime/data/Table.h"
#include "runtime/io/JsonRecords.h"

namespace weft::runtime {

/// What a field asks of the data.
struct Column {
  /// Formats that have no headings go by this.
  enum class Role : uint8_t { Text, Pair, Words, Tags, Image, Label, Labels, Rating, Id, Other };

  /// As the task names it. Empty for the usual one of its role.
  std::string name;
  Role role = Role::Other;
  /// Whether a file may lack it.
  bool isOptional = false;
  /// What `--column`, `--text`, `--pair` or `--label` gives in place of the name.
  std::string flagged = {};

  const std::string &wanted() const { return flagged.empty() ? name : flagged; }
};

/// Where a file has a column.
struct Binding {
  /// A part of a list, or the whole.
  struct Item {
    std::string heading;
    /// Positions among the file's headings, whose texts are joined.
    std::vector<size_t> parts;
  };

  /// Empty for an optional column that the file lacks.
  std::vector<Item> items;
  /// Whether it is a list of the file's columns, however few.
  bool isList = false;
};

/// What the records of one file share.
struct RecordShape {
  /// As the columns that were asked for.
  std::vector<Binding> bindings;
  bool hasDecimalCommas = false;
  /// Whether each record is a file of its own, which has no lines.
  bool areFiles = false;
};

struct Record {
  Place place;
  std::shared_ptr<const RecordShape> shape;
  /// As the columns that were asked for. One that the record has no key for is discarded.
  std::vector<Json> values;
  /// What a treebank has of it, until the next record is read.
  const ConlluSentence *sentence = nullptr;
};

using RecordVisitor = std::function<void(const Record &)>;

struct RecordRequest {
  std::vector<Column> columns;
  /// Whether the task tags words, though this command may not ask for the tags.
  bool tagsWords = false;
  /// Whether a row of empty cells is a record, as it must be where results are matched by place.
  bool keepsEmptyRows = false;
  /// What `readTables` takes beside the columns. Its `bare` also holds for named ones.
  TableRequest usual = {};

  /// The first column with that role.
  std::optional<size_t> find(Column::Role role) const;
  /// Whether the columns that a file must have are among `roles`, one for each at most.
  bool needsOnly(std::initializer_list<Column::Role> roles) const;
};

/// Streams the records of files in any format.
void readRecords(const TextSource &source, const RecordRequest &request,
                 const RecordVisitor &visit);

} // namespace weft::runtime
