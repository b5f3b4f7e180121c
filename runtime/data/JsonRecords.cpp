#include "runtime/data/JsonRecords.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

static void skipCharacter(Line &rest) {
  if (rest.text.empty())
    rest.endsLine = false;
  else
    rest.text.remove_prefix(1);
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
  for (std::optional<char> next; (next = peek()); skipCharacter(rest)) {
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
  while (std::optional<char> next = peek()) {
    if (text.size() == kMaxRecordBytes)
      fail("{}: this object is not closed within {}, the limit for one record", place.text(),
           formatBytes(kMaxRecordBytes));
    text += *next;
    skipCharacter(rest);
    if (nesting.feed(*next) == 0)
      break;
  }
  sawRecord = true;
  return {parseJson(text, place.text()), place};
}

} // namespace weft::runtime
