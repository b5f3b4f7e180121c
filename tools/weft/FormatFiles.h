#pragma once

#include <string>
#include <vector>

namespace weft::tools {

struct FormatFlags {
  /// `-` is standard input, which goes to standard output.
  std::vector<std::string> paths;
  /// Of the files, if they are not UTF-8.
  std::string encoding;
  /// Whether to name the files that would change, and write nothing.
  bool onlyChecks = false;
};

/// Goes on after a file that it must refuse. Returns the exit status.
int formatFiles(const FormatFlags &flags);

} // namespace weft::tools
