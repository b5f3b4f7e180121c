#pragma once

#include "runtime/data/SentenceReader.h"

namespace weft::runtime {

/// A sentence of a CoNLL-U file, with all that the file says of it.
class ConlluSentence {
public:
  enum Column : uint8_t { Id, Form, Lemma, Upos, Xpos, Feats, Head, Deprel, Deps, Misc, kColumns };

  /// A word, a range of words or an empty node.
  struct Row {
    enum class Kind : uint8_t { Word, Range, EmptyNode };

    /// Its other cells say nothing.
    Row(Kind kind, std::string_view id, std::string_view form);
    /// `line` has all the cells, with tabs between them.
    Row(Kind kind, std::string line) : kind(kind), line(std::move(line)) {}

    std::string_view cell(Column column) const;
    void set(Column column, std::string_view value);
    /// The first of the items between the bars of MISC that begins with `start`, or else the empty
    /// end of that cell.
    std::string_view findItem(std::string_view start) const;
    /// Replaces the item of MISC that begins with `key`, or else adds one.
    void setItem(std::string_view key, std::string_view value);

    Kind kind;
    std::string line;
  };

  /// The value of a cell that says nothing.
  static constexpr std::string_view kNothing = "_";
  static constexpr std::string_view kNoSpaceAfter = "SpaceAfter=No";

  /// Returns false at the end. The sentence may have comments alone.
  bool read(Lines &lines);
  /// The cells of the words in one column.
  std::vector<std::string> column(Column which) const;
  /// The sentence as running text.
  std::string surface() const;
  /// With the blank line that ends it.
  std::string text() const;

  Place place;
  std::vector<std::string> comments;
  std::vector<Row> rows;
};

/// The first line to come that is neither blank nor, perhaps, a comment. Null if there is none.
const PlacedLine *peekFirstWord(Lines &lines);
/// A comment of the kinds that treebanks have, which ordinary text is not.
bool isConlluComment(std::string_view line);
/// Whether a line that is not blank begins with the ID that CoNLL-U would have there, and has its
/// columns too.
bool hasFirstId(std::string_view line);
bool beginsConllu(std::string_view line);

/// The words of CoNLL-U files, labelled with one of their columns.
void readConllu(Lines &lines, ConlluSentence::Column labels, const SentenceVisitor &visit);

} // namespace weft::runtime
