#include "runtime/io/TextFile.h"

#include "runtime/support/Messages.h"

#include <poll.h>
#include <unistd.h>
#include <utility>

namespace weft::runtime {

constexpr unsigned kChunkBytes = 1U << 16;
constexpr char kNeverInUtf8 = '\xff';
constexpr std::string_view kGzipMagic = "\x1f\x8b";
/// Longer than the gaps within a file that is piped, and too short for a person to mind.
constexpr int kPauseMilliseconds = 100;

static std::shared_ptr<z_stream> makeInflater() {
  constexpr int kGzipOnly = 16;
  std::shared_ptr<z_stream> inflater(new z_stream{}, [](z_stream *stream) {
    inflateEnd(stream);
    delete stream;
  });
  if (inflateInit2(inflater.get(), MAX_WBITS + kGzipOnly) != Z_OK)
    throw std::bad_alloc();
  return inflater;
}

TextFile::TextFile(const std::string &path, const std::string &encoding,
                   std::function<void()> beforeWaiting, const std::string *contents)
    : fileName(path == "-" ? "standard input" : path), beforeWaiting(std::move(beforeWaiting)) {
  if (contents) {
    stored = *contents;
    hasEnded = true;
    return;
  }
  if (!encoding.empty()) {
    iconv_t opened = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<intptr_t>(opened) == -1)
      fail<UsageError>("--encoding: '{}' is unknown; 'iconv --list' gives the names", encoding);
    converter.reset(opened);
  }
  file.reset(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe"));
  if (!file)
    failSystem(fileName, "read");
  if (isWholeParquet(descriptor())) {
    parquet = std::make_unique<ParquetRows>(descriptor(), fileName);
    converter.reset();
    this->beforeWaiting = nullptr;
  }
}

bool TextFile::arrivesWithin(int milliseconds) const {
  if (hasEnded)
    return true;
  pollfd wanted{descriptor(), POLLIN, 0};
  return poll(&wanted, 1, milliseconds) != 0;
}

bool TextFile::pauses() const {
  return beforeWaiting && stored.empty() && !arrivesWithin(kPauseMilliseconds);
}

bool TextFile::readStored(std::string &bytes) {
  if (hasEnded)
    return false;
  if (beforeWaiting && !arrivesWithin(0))
    beforeWaiting();
  size_t before = bytes.size();
  bytes.resize(before + kChunkBytes);
  ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor(), &bytes[before], kChunkBytes));
  if (count < 0)
    failSystem(fileName, "read");
  bytes.resize(before + count);
  hasEnded = count == 0;
  if (hasEnded && parquet)
    parquet->finish();
  return !hasEnded;
}

bool TextFile::beginsZipped() {
  while (stored.size() < kGzipMagic.size() && kGzipMagic.starts_with(stored))
    if (!readStored(stored))
      break;
  return stored.starts_with(kGzipMagic);
}

/// A file may have several members. As for gzip, what follows the last is padding.
bool TextFile::readUnzipped(std::string &bytes) {
  if (!inMember && !beginsZipped())
    return false;
  bool more = !stored.empty() || readStored(stored);
  size_t before = bytes.size();
  bytes.resize(before + kChunkBytes);
  inflater->next_in = reinterpret_cast<Bytef *>(stored.data());
  inflater->avail_in = stored.size();
  inflater->next_out = reinterpret_cast<Bytef *>(&bytes[before]);
  inflater->avail_out = kChunkBytes;
  int status = inflate(inflater.get(), Z_NO_FLUSH);
  if (status != Z_OK && status != Z_STREAM_END)
    fail("{}: the gzip data is {}", fileName, more ? "corrupt" : "cut off");
  stored.erase(0, stored.size() - inflater->avail_in);
  bytes.resize(bytes.size() - inflater->avail_out);
  inMember = status == Z_OK;
  if (!inMember)
    inflateReset(inflater.get());
  return true;
}

bool TextFile::readRaw(std::string &bytes) {
  if (std::exchange(atStart, false)) {
    if (beginsZipped())
      inflater = makeInflater();
    // Its first page then begins with a control character.
    else if (stored.starts_with(std::string(kParquetMagic) + '\x15'))
      fail("{}: is Parquet that is cut off, or comes through a pipe; give the whole file",
           fileName);
  }
  if (inflater)
    return readUnzipped(bytes);
  if (stored.empty())
    return readStored(bytes);
  bytes += std::exchange(stored, {});
  return true;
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
