#pragma once

#include "runtime/data/TextReader.h"

namespace weft::runtime {

/// Opens the files of a source in turn, beginning with the first.
class TextFiles {
public:
  explicit TextFiles(const TextSource &source)
      : files(source.files()), encoding(source.encoding), reader(files.front(), encoding) {}

  TextReader &current() { return reader; }
  /// Returns false, and stays where it is, after the last file.
  bool advance() {
    if (opened == files.size())
      return false;
    reader = TextReader(files[opened++], encoding);
    return true;
  }

private:
  std::vector<std::string> files;
  std::string encoding;
  TextReader reader;
  size_t opened = 1;
};

/// Calls `read` with each file of `source` alone, for readers that judge every file by its start.
template <typename Read>
void forEachFile(const TextSource &source, const Read &read) {
  for (const std::string &file : source.files())
    read(TextFiles({{file}, source.encoding}));
}

} // namespace weft::runtime
