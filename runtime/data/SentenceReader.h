#pragma once

#include "runtime/data/Table.h"

namespace weft::runtime {

/// An example as a file spells it, whatever the format.
struct Sentence {
  Place place;
  std::vector<std::string> words;
  /// One for each word, one for them all, or none. A label that the file leaves out is empty.
  std::vector<std::string> labels;

  /// Whether it lacks its words or a label.
  bool isIncomplete() const;
};

/// Each reader calls this for the sentences of its lines, in order.
using SentenceVisitor = std::function<void(const Sentence &)>;

/// A sentence a line, with spaces between its words.
void readWords(Lines &lines, const SentenceVisitor &visit);

/// A table with one text and a label in each row.
void readLabelledText(TextFiles file, const TableRequest &request, const SentenceVisitor &visit);
void readLabelledText(const TextSource &source, const TableRequest &request,
                      const SentenceVisitor &visit);

} // namespace weft::runtime
