#include "runtime/data/JsonRecords.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

/// Skips `length` characters, or else the line end.
static void skip(Line &rest, size_t length) {
  if (rest.text.empty())
    rest.endsLine = false;
  else
    rest.text.remove_prefix(length);
}

std::optional<char> JsonRecords::peek() {
  if (rest.text.empty() && !rest.endsLine) {
    std::optional<Line> line = reader->next();
    if (!line)
      return std::nullopt;
    rest = *line;
  }
  return rest.text.empty() ? '\n' : rest.text.front();
}

bool JsonRecords::findRecordInFile() {
  for (std::optional<char> next; (next = peek()); skip(rest, 1)) {
    if (next == '{')
      return true;
    if (next == (inArray ? ']' : '['))
      inArray = !inArray;
    else if (next != ' ' && next != '\t' && next != '\n' && !(inArray && next == ','))
      fail("{}: expected a JSON object, found '{:.20}'", reader->place().text(), rest.text);
  }
  if (inArray)
    fail("{}: the file ends inside a JSON array", reader->place().text());
  if (!sawRecord)
    fail("{}: has no examples", *reader->place().file);
  return false;
}

bool JsonRecords::atEnd() {
  while (!reader || !findRecordInFile()) {
    if (filesOpened == files.size())
      return true;
    reader.emplace(files[filesOpened++], encoding);
    sawRecord = false;
  }
  return false;
}

JsonRecord JsonRecords::next() {
  Place place = reader->place();
  std::string text;
  JsonNesting nesting;
  for (bool closed = false; !closed && peek();) {
    std::string_view part = rest.text.empty() ? "\n" : rest.text;
    size_t length = 0;
    while (!closed && length < part.size())
      closed = nesting.feed(part[length++]) == 0;
    if (text.size() + length > kMaxRecordBytes)
      fail("{}: this object is not closed within {}, the limit for one record", place.text(),
           formatBytes(kMaxRecordBytes));
    text += part.substr(0, length);
    skip(rest, length);
  }
  sawRecord = true;
  return {parseJson(text, place.text()), place};
}

} // namespace weft::runtime
