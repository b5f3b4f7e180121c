#pragma once

#include "runtime/io/Parquet.h"

#include <functional>
#include <iconv.h>
#include <memory>
#include <string>
#include <zlib.h>

namespace weft::runtime {

/// The bytes of one file, or of standard input for "-": unzipped, and converted to UTF-8 if an
/// encoding is named. Parquet comes as JSON Lines.
class TextFile {
public:
  /// `beforeWaiting`, if set, is called before each read for which nothing has arrived yet. If
  /// there are `contents`, `path` only names them.
  TextFile(const std::string &path, const std::string &encoding,
           std::function<void()> beforeWaiting, const std::string *contents);

  /// How messages name the file.
  const std::string &name() const { return fileName; }
  /// Appends what has arrived of the file to `text`. Returns false once there is no more. A byte
  /// that the encoding does not allow becomes one that UTF-8 does not, for the caller to find at
  /// its line.
  bool read(std::string &text);
  /// Whether someone waits for answers, and sends neither more nor the end for a moment.
  bool pauses() const;

private:
  int descriptor() const { return parquet ? parquet->descriptor() : fileno(file.get()); }
  bool arrivesWithin(int milliseconds) const;
  bool readStored(std::string &bytes);
  bool readUnzipped(std::string &bytes);
  bool readRaw(std::string &bytes);
  bool beginsZipped();

  std::string fileName, stored, unconverted;
  std::function<void()> beforeWaiting;
  /// Only its descriptor is read, since a stream waits until its buffer is full.
  std::unique_ptr<FILE, int (*)(FILE *)> file{nullptr, std::fclose};
  std::unique_ptr<ParquetRows> parquet;
  /// Null unless the file is zipped.
  std::shared_ptr<z_stream> inflater;
  std::unique_ptr<void, decltype(&iconv_close)> converter{nullptr, iconv_close};
  bool atStart = true, inMember = false, hasEnded = false;
};

} // namespace weft::runtime
