#pragma once

#include "runtime/records/Record.h"

namespace weft::runtime {

inline constexpr std::string_view kWhiteSpace = " \t\f\v\r\n";

/// A record's value in one column, or an item of that. It reads the same from every format.
class Cell {
public:
  Cell(const Record &record, size_t column)
      : Cell(record, record.shape->bindings[column], record.values[column], nullptr) {}

  const Json &value() const { return *content; }
  const Place &place() const { return record->place; }
  const RecordShape &shape() const { return *record->shape; }
  /// Whether it is a list of the file's columns, each item of which has its own heading.
  bool spansColumns() const { return binding->isList && !item; }
  std::string heading() const;

  /// Whether the record has not even a null here.
  bool isAbsent() const { return content->is_discarded(); }
  bool isEmpty() const;

  /// These three refuse a list. `text` and `label` are empty if the cell is.
  std::string text() const;
  std::string label() const;
  /// Nothing if it is empty, or says that it is missing, as `NA` does.
  std::optional<float> number() const;
  /// A position among `size`: a number from 0, or a letter from A.
  int32_t position(int64_t size) const;

  /// Whether it is a list, or a text that spells one as JSON or Python does.
  bool isList() const;
  /// Those of a list. Any other text is cut at each of `separators`.
  std::vector<Cell> items(std::string_view separators) const;

  /// Names the file, the line and the column.
  [[noreturn]] void refuse(std::string_view fault) const;
  [[noreturn]] void refuseAsNot(std::string_view expected) const;

private:
  Cell(const Record &record, const Binding &binding, const Json &content, const Binding::Item *item)
      : record(&record), binding(&binding), item(item), content(&content) {}

  const Record *record;
  const Binding *binding;
  const Binding::Item *item;
  const Json *content;
  /// Holds `content`, if that was parsed from a text.
  std::shared_ptr<const Json> parsed;
};

/// A list of words, or a text with spaces between them.
std::vector<std::string> wordsIn(const Cell &cell);

} // namespace weft::runtime
