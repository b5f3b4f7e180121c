#pragma once

#include "runtime/io/TextFiles.h"
#include "runtime/support/Json.h"

namespace weft::runtime {

struct JsonRecord {
  Json object;
  Place place;
};

/// Streams the objects in files of JSON Lines, or in files that each hold one array of objects.
class JsonRecords {
public:
  explicit JsonRecords(const TextSource &source) : files(source) {}
  explicit JsonRecords(TextFiles files) : files(std::move(files)) {}

  bool atEnd();
  /// Must not be called at the end.
  JsonRecord next();
  /// The next few records, by which to judge the file. There is one at least, unless it has ended.
  std::vector<JsonRecord> takeSample();
  /// Whether the input pauses after the last record.
  bool pauses();

private:
  std::optional<char> peek();
  bool findRecordInFile();

  TextFiles files;
  /// What is left of the current line. Its line end is still to come while `endsLine` is set.
  Line rest{{}, false};
  size_t bytesRead = 0;
  bool inArray = false, sawRecord = false;
};

/// Whether a file that is yet to be read begins as such records do.
bool beginsJson(TextFiles &file);

} // namespace weft::runtime
