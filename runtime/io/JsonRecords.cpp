#include "runtime/io/JsonRecords.h"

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
    std::optional<Line> line = files.current().next();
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
      fail("{}: expected a JSON object, found '{:.20}'", files.current().place().text(), rest.text);
  }
  if (inArray)
    fail("{}: the file ends inside a JSON array", files.current().place().text());
  if (!sawRecord)
    fail("{}: has no examples", *files.current().place().file);
  return false;
}

bool JsonRecords::atEnd() {
  while (!findRecordInFile()) {
    if (!files.advance())
      return true;
    sawRecord = false;
  }
  return false;
}

JsonRecord JsonRecords::next() {
  Place place = files.current().place();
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
  bytesRead += text.size();
  return {parseJson(text, place.text()), place};
}

std::vector<JsonRecord> JsonRecords::takeSample() {
  constexpr size_t kMostRecords = 100, kMostBytes = size_t{1} << 20;
  std::vector<JsonRecord> sample;
  size_t start = bytesRead;
  while (sample.size() < kMostRecords && bytesRead - start < kMostBytes &&
         (sample.empty() || !pauses()) && !atEnd())
    sample.push_back(next());
  return sample;
}

bool JsonRecords::pauses() {
  return rest.text.find('{') == std::string_view::npos && files.current().pauses();
}

static std::string withoutSpaces(std::string_view text) {
  std::string kept(text);
  std::erase_if(kept, [](unsigned char byte) { return std::isspace(byte) != 0; });
  return kept;
}

bool beginsJson(TextFiles &file) {
  std::string start = withoutSpaces(file.current().lookAhead([](std::string_view ahead) {
    return withoutSpaces(ahead).find_first_not_of("[{") != std::string::npos;
  }));
  return start.starts_with("{\"") || start.starts_with("[{\"");
}

} // namespace weft::runtime
