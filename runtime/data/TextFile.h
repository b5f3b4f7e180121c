#pragma once

#include <iconv.h>
#include <memory>
#include <string>
#include <zlib.h>

namespace weft::runtime {

/// The bytes of one file, or of standard input for "-": unzipped, and converted to UTF-8 if an
/// encoding is named.
class TextFile {
public:
  TextFile(const std::string &path, const std::string &encoding);

  /// How messages name the file.
  const std::string &name() const { return fileName; }
  /// Appends more of the file to `text`. Returns false once there is no more. A byte that the
  /// encoding does not allow becomes one that UTF-8 does not, for the caller to find at its line.
  bool read(std::string &text);

private:
  bool readRaw(std::string &bytes);

  std::string fileName, unconverted;
  std::unique_ptr<gzFile_s, decltype(&gzclose)> stream{nullptr, gzclose};
  std::unique_ptr<void, decltype(&iconv_close)> converter{nullptr, iconv_close};
};

} // namespace weft::runtime
