#pragma once

#include "runtime/io/TextReader.h"

namespace weft::runtime {

/// Opens the files of a source in turn, beginning with the first.
class TextFiles {
public:
  explicit TextFiles(const TextSource &source)
      : source(source), files(source.files()), reader(source.only(files.front())) {}

  TextReader &current() { return reader; }
  /// Returns false, and stays where it is, after the last file.
  bool advance() {
    if (opened == files.size())
      return false;
    reader = TextReader(source.only(files[opened++]));
    return true;
  }

private:
  TextSource source;
  std::vector<std::string> files;
  TextReader reader;
  size_t opened = 1;
};

/// Calls `read` with each file of `source` alone, for readers that judge every file by its start.
template <typename Read>
void forEachFile(const TextSource &source, const Read &read) {
  for (const std::string &file : source.files())
    read(TextFiles(source.only(file)));
}

} // namespace weft::runtime
