#pragma once

#include "runtime/data/Conllu.h"
#include "runtime/data/Spans.h"
#include "runtime/io/JsonRecords.h"

namespace weft::runtime {

inline constexpr std::string_view kDocumentStart = "-DOCSTART-";

/// What a file of tagged words is read for.
struct TagRequest {
  /// `text` names the column or the key of the words, and `label` that of the tags.
  ColumnFlags flags = {};
  /// How entity tags are spelled, whichever scheme the file has.
  TagScheme scheme = TagScheme::bioes();
  /// The column of CoNLL-U. Without one, a file in columns must have entity tags.
  std::optional<ConlluSentence::Column> column = {};
  /// Whether that column goes before named entities, in JSON that has both.
  bool prefersColumn = false;
  bool needsTags = true;
};

/// A word a line, with its tag in a later column. The first sentences show which columns they are.
void readConllColumns(Lines &lines, const TagRequest &request, const SentenceVisitor &visit);

/// Records with a list of words and a list of tags.
void readTaggedJson(JsonRecords records, const TagRequest &request, const SentenceVisitor &visit);

/// Files that are each JSON, CoNLL-U or other columns, as their starts show.
void readTagged(const TextSource &source, const TagRequest &request, const SentenceVisitor &visit);

} // namespace weft::runtime
