#include "runtime/io/TextReader.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <filesystem>

namespace weft::runtime {
namespace fs = std::filesystem;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
/// A whole part and its line end.
constexpr size_t kAheadBytes = TextReader::kMaxPartBytes + 2;

static void collectFiles(const fs::path &path, std::vector<std::string> &files) {
  std::error_code unreadable; // Opening the file will say why.
  if (path == "-" || !fs::is_directory(path, unreadable)) {
    files.push_back(path);
    return;
  }
  for (const fs::directory_entry &entry : fs::directory_iterator(path))
    if (!entry.path().filename().string().starts_with('.'))
      collectFiles(entry.path(), files);
}

std::string TextSource::name() const {
  std::string first = paths.front() == "-" ? "standard input" : paths.front();
  return paths.size() == 1 ? first : formatted("{} and {} more", first, paths.size() - 1);
}

std::vector<std::string> TextSource::files() const {
  if (contents)
    return paths;
  std::vector<std::string> found;
  for (const std::string &path : paths) {
    size_t before = found.size();
    collectFiles(path, found);
    if (found.size() == before)
      fail("{}: this folder has no files", path);
  }
  std::ranges::sort(found);
  return found;
}

bool isBlank(std::string_view text) {
  return text.find_first_not_of(kSpaces) == std::string_view::npos;
}

/// Where to cut `text`, which is longer than a part may be.
static size_t findCut(std::string_view text) {
  size_t cut = text.rfind(' ', TextReader::kMaxPartBytes);
  if (cut != std::string_view::npos && cut > 0)
    return cut;
  auto continuesCharacter = [&](size_t at) { return (text[at] & 0xc0) == 0x80; };
  for (cut = TextReader::kMaxPartBytes; cut > 1 && continuesCharacter(cut);)
    --cut;
  return cut;
}

TextReader::TextReader(const TextSource &source)
    : file(source.paths.front(), source.encoding, source.beforeWaiting, source.contents.get()),
      encoding(source.encoding), current{std::make_shared<std::string>(file.name())},
      hasQuotes(source.isQuoted) {
  if (lookAhead().starts_with(kByteOrderMark))
    position = kByteOrderMark.size();
}

std::string_view TextReader::buffered() const {
  return std::string_view(buffer).substr(position, kAheadBytes);
}

bool TextReader::hasLine() const {
  return exhausted || buffered().size() == kAheadBytes ||
         buffered().find_first_of("\r\n") != std::string_view::npos;
}

void TextReader::readMore() {
  buffer.erase(0, std::exchange(position, 0));
  exhausted = !file.read(buffer);
  if (!buffer.empty() && std::exchange(mayFeedLine, false) && buffer.front() == '\n')
    position = 1;
}

std::string_view TextReader::lookAhead() {
  while (!hasLine())
    readMore();
  return buffered();
}

std::string_view TextReader::lookAhead(bool (*isEnough)(std::string_view)) {
  while (lookAhead().size() < kAheadBytes && !exhausted && !isEnough(buffered()) && !file.pauses())
    readMore();
  return buffered();
}

std::optional<Line> TextReader::next() { return hasQuotes ? nextQuoted() : nextPart(); }

std::optional<Line> TextReader::nextQuoted() {
  std::string line;
  while (std::optional<Line> part = nextPart()) {
    line += part->text;
    if (line.size() > kMaxRecordBytes)
      fail("{}: this line is longer than {}, the limit for one record", current.text(),
           formatBytes(kMaxRecordBytes));
    if (!part->endsLine || isBlank(line))
      continue;
    Json text = parseJson(line, current.text());
    if (!text.is_string())
      fail("{}: --quoted needs a JSON string, found '{:.20}'", current.text(), line);
    unquoted = text.get<std::string>();
    return Line{unquoted};
  }
  return std::nullopt;
}

std::optional<Line> TextReader::nextPart() {
  std::string_view ahead = lookAhead();
  if (ahead.empty()) {
    if (!sawText)
      fail("{}: is empty", file.name());
    return std::nullopt;
  }
  size_t end = std::min(ahead.find('\n'), ahead.size());
  end = std::min(ahead.substr(0, end).find('\r'), end);
  bool endsLine = end <= kMaxPartBytes;
  Line line{ahead.substr(0, endsLine ? end : findCut(ahead)), endsLine};
  position += line.text.size();
  if (endsLine && end < ahead.size())
    position += ahead.substr(end).starts_with("\r\n") ? 2 : 1;
  mayFeedLine = position == buffer.size() && buffer.back() == '\r';

  current.line += std::exchange(atLineStart, endsLine);
  checkEncoding(line.text);
  sawText = sawText || !isBlank(line.text);
  return line;
}

void TextReader::checkEncoding(std::string_view text) const {
  // UTF-16 without a byte-order mark would pass for UTF-8, but for its zeros.
  size_t valid = std::min(validUtf8Prefix(text), text.find('\0'));
  if (valid == text.size())
    return;
  if (!encoding.empty())
    fail("{}: is not {} text; check --encoding", current.text(), encoding);
  fail("{}: is not UTF-8 text (byte 0x{:02x}); name its encoding with --encoding, such as "
       "windows-1252 or utf-16",
       current.text(), static_cast<uint8_t>(text[valid]));
}

} // namespace weft::runtime
