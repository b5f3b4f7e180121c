#include "runtime/data/TextReader.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <filesystem>

namespace weft::runtime {
namespace fs = std::filesystem;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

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

TextReader::TextReader(const std::string &path, const std::string &encoding)
    : file(path, encoding), encoding(encoding),
      current{std::make_shared<std::string>(file.name())} {
  if (lookAhead().starts_with(kByteOrderMark))
    position = kByteOrderMark.size();
}

std::string_view TextReader::lookAhead() {
  constexpr size_t kWanted = kMaxPartBytes + 2;
  while (!exhausted && buffer.size() - position < kWanted) {
    buffer.erase(0, std::exchange(position, 0));
    exhausted = !file.read(buffer);
  }
  return std::string_view(buffer).substr(position, kWanted);
}

std::optional<Line> TextReader::next() {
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
