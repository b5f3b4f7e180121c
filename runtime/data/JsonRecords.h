#pragma once

#include "runtime/data/TextReader.h"
#include "runtime/support/Json.h"

namespace weft::runtime {

struct JsonRecord {
  Json object;
  Place place;
};

/// Streams the objects in files of JSON Lines, or in files that each hold one array of objects.
class JsonRecords {
public:
  explicit JsonRecords(const TextSource &source)
      : files(source.files()), encoding(source.encoding) {}

  bool atEnd();
  /// Must not be called at the end.
  JsonRecord next();

private:
  std::optional<char> peek();
  bool findRecordInFile();

  std::vector<std::string> files;
  std::string encoding;
  size_t filesOpened = 0;
  std::optional<TextReader> reader;
  /// What is left of the current line. Its line end is still to come while `endsLine` is set.
  Line rest{{}, false};
  bool inArray = false, sawRecord = false;
};

} // namespace weft::runtime
