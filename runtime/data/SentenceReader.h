#pragma once

#include "runtime/data/Lines.h"

#include <functional>

namespace weft::runtime {

/// An example as a file spells it, whatever the format.
struct Sentence {
  Place place;
  std::vector<std::string> words;
  /// One for each word, one for them all, or none. A label that the file leaves out is empty.
  std::vector<std::string> labels;
};

/// Each reader calls this for the sentences of its lines, in order.
using SentenceVisitor = std::function<void(const Sentence &)>;

/// A sentence a line, with spaces between its words.
void readWords(Lines &lines, const SentenceVisitor &visit);

/// A label, a space or a tab, and a sentence on each line.
void readLabelledText(Lines &lines, const SentenceVisitor &visit);

/// Spells a whole number one way, and is empty for a cell that says there is no label.
std::string labelIn(std::string_view cell);

/// A word a line, with its entity tag in the last column. The labels are BIOES, whichever scheme
/// the file has.
void readConll2003(Lines &lines, const SentenceVisitor &visit);

inline constexpr std::string_view kDocumentStart = "-DOCSTART-";
bool isEntityTag(std::string_view text);

} // namespace weft::runtime
