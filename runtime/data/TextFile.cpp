#include "runtime/data/TextFile.h"

#include "runtime/support/Messages.h"

#include <unistd.h>

namespace weft::runtime {

constexpr unsigned kChunkBytes = 1U << 16;
constexpr char kNeverInUtf8 = '\xff';

TextFile::TextFile(const std::string &path, const std::string &encoding)
    : fileName(path == "-" ? "standard input" : path) {
  if (!encoding.empty()) {
    iconv_t opened = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<intptr_t>(opened) == -1)
      fail<UsageError>("--encoding: '{}' is unknown; 'iconv --list' gives the names", encoding);
    converter.reset(opened);
  }
  stream.reset(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"));
  if (!stream)
    failSystem(fileName, "read");
}

bool TextFile::readRaw(std::string &bytes) {
  size_t before = bytes.size();
  bytes.resize(before + kChunkBytes);
  int count = gzread(stream.get(), bytes.data() + before, kChunkBytes), status = Z_OK;
  gzerror(stream.get(), &status);
  if (status == Z_ERRNO)
    failSystem(fileName, "read");
  if (status != Z_OK)
    fail("{}: the gzip data is {}", fileName, status == Z_BUF_ERROR ? "cut off" : "corrupt");
  bytes.resize(before + count);
  return count > 0;
}

bool TextFile::read(std::string &text) {
  if (!converter)
    return readRaw(text);
  bool more = readRaw(unconverted);
  if (unconverted.empty())
    return false;

  size_t before = text.size(), inputLeft = unconverted.size(), outputLeft = 4 * inputLeft + 16;
  text.resize(before + outputLeft);
  char *input = unconverted.data(), *output = text.data() + before;
  bool stopped = iconv(converter.get(), &input, &inputLeft, &output, &outputLeft) == SIZE_MAX;
  bool invalid = stopped && (errno == EILSEQ || (errno == EINVAL && !more));
  text.resize(text.size() - outputLeft);
  unconverted.erase(0, unconverted.size() - (invalid ? 0 : inputLeft));
  if (invalid)
    text += kNeverInUtf8;
  return true;
}

} // namespace weft::runtime
