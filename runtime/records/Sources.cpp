// Tells the format of each file.

#include "runtime/data/BareLines.h"
#include "runtime/data/TaggedFiles.h"
#include "runtime/records/Binder.h"
#include "runtime/records/Formats.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {

namespace {

using Role = Column::Role;

RowVisitor passingRows(const RecordRequest &request, const RecordVisitor &visit) {
  RoleBinder binder(request, {{Role::Text, "text"},
                              {Role::Words, "text"},
                              {Role::Image, "text"},
                              {Role::Pair, "pair"},
                              {Role::Label, "label"},
                              {Role::Rating, "rating"}});
  return [binder, &visit](const TableRow &row) {
    Json pair = row.pair ? Json(*row.pair) : Json(Json::value_t::discarded);
    visit(binder.read(
        row.place, std::array<Json, 6>{row.text, row.text, row.text, pair, row.label, row.label}));
  };
}

void readUsualColumns(const TextSource &source, const RecordRequest &request,
                      const RecordVisitor &visit) {
  TableRequest table = request.usual;
  table.prefersRating = request.find(Role::Rating).has_value();
  table.needsLabel = table.prefersRating || request.find(Role::Label);
  readTables(source, table, passingRows(request, visit));
}

/// Whether a line alone can be a record.
bool takesBareLines(const RecordRequest &request) {
  return request.needsOnly({Role::Text, Role::Pair}) || request.needsOnly({Role::Words}) ||
         request.needsOnly({Role::Image});
}

void readBareLines(Lines &lines, const RecordRequest &request, const RecordVisitor &visit) {
  RowVisitor pass = passingRows(request, visit);
  if (std::optional<size_t> pair = request.find(Role::Pair);
      pair && !request.columns[*pair].isOptional) {
    readTextLines(lines, pass);
    return;
  }
  BlankRows rows(lines, pass);
  while (std::optional<std::string_view> line = lines.next())
    rows.add({lines.place(), trimmedCell(*line), {}, {}});
}

bool hasEntityColumn(Lines &lines) {
  constexpr size_t kLines = 20;
  std::vector<PlacedLine> sample = lines.peekFilled(kLines);
  return !sample.empty() && std::ranges::all_of(sample, [](const PlacedLine &line) {
    std::vector<std::string> cells = splitAtSpaces(line.text);
    return cells.front() == kDocumentStart || cells.front().starts_with('#') ||
           (cells.size() > 1 && isEntityTag(cells.back()));
  });
}

void readWordColumns(Lines &lines, const RecordRequest &request, const RecordVisitor &visit) {
  RoleBinder binder(request, {{Role::Words, "words"}, {Role::Tags, "tags"}});
  std::optional<size_t> tags = request.find(Role::Tags);
  auto numbered = [&](std::optional<size_t> column) {
    return column && isDigits(request.columns[*column].wanted()) ? request.columns[*column].wanted()
                                                                 : "";
  };
  TagRequest tagging{.flags = {numbered(request.find(Role::Words)), "", numbered(tags)},
                     .column = ConlluSentence::Upos,
                     .needsTags = tags.has_value()};
  readConllColumns(lines, tagging, [&](const Sentence &sentence) {
    visit(binder.read(sentence.place, std::array<Json, 2>{sentence.words, sentence.labels}));
  });
}

void readTextFile(TextFiles file, const RecordRequest &request, const RecordVisitor &visit) {
  bool areTexts = file.current().isQuoted() || request.usual.bare == TableRequest::Bare::OnlyTexts;
  if (!areTexts && beginsJson(file)) {
    readJsonRecords(JsonRecords(std::move(file)), request, visit);
    return;
  }
  std::string name = *file.current().place().file;
  Lines lines(std::move(file));
  if (areTexts && !takesBareLines(request))
    fail("{}: this task needs more of a record than one text; give it a table or JSON", name);
  bool hasColumns =
      request.tagsWords && request.needsOnly({Role::Words, Role::Tags}) && !isNamedAsTable(name);
  bool mayBeBare = takesBareLines(request) && !isNamedAsTable(name) &&
                   std::ranges::all_of(request.columns, &std::string::empty, &Column::flagged);
  if (areTexts) {
    readBareLines(lines, request, visit);
  } else if (const PlacedLine *first = peekFirstWord(lines); first && beginsConllu(first->text)) {
    readTreebank(lines, request, visit);
  } else if (!readDelimited(lines, request, hasColumns || mayBeBare, visit)) {
    bool isTagged = hasColumns && (request.find(Role::Tags) || hasEntityColumn(lines));
    (isTagged ? readWordColumns : readBareLines)(lines, request, visit);
  }
}

} // namespace

void readRecords(const TextSource &source, const RecordRequest &request,
                 const RecordVisitor &visit) {
  auto isUsual = [](const Column &column) {
    return column.name.empty() || column.role == Role::Id;
  };
  if (std::ranges::all_of(request.columns, isUsual)) {
    readUsualColumns(source, request, visit);
    return;
  }
  std::vector<std::string> files = source.files();
  if (std::ranges::any_of(files, [](const Path &file) { return extensionOf(file) == ".npy"; }))
    readArrays(files, request, visit);
  else if (!readFilesAsRecords(source, request, visit))
    forEachFile(source, [&](TextFiles file) { readTextFile(std::move(file), request, visit); });
}

} // namespace weft::runtime
