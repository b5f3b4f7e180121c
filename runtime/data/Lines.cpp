#include "runtime/data/Lines.h"

#include "runtime/support/Messages.h"

#include <array>
#include <utf8proc.h>

namespace weft::runtime {

std::optional<Line> Lines::nextPart() {
  while (true) {
    if (std::optional<Line> part = reader ? reader->next() : std::nullopt)
      return part;
    if (filesOpened == files.size())
      return std::nullopt;
    reader.emplace(files[filesOpened++], encoding);
  }
}

std::optional<std::string_view> Lines::next() {
  if (std::exchange(isPutBack, false))
    return line;
  line.clear();
  while (std::optional<Line> part = nextPart()) {
    if (line.size() + part->text.size() > kMaxRecordBytes)
      fail("{}: this line is longer than {}, the limit for one record", place().text(),
           formatBytes(kMaxRecordBytes));
    line += part->text;
    if (part->endsLine)
      return line;
  }
  return std::nullopt;
}

bool Lines::nextBlock(std::vector<std::string> &block, Place &start) {
  block.clear();
  size_t bytes = 0;
  while (std::optional<std::string_view> text = next()) {
    if (!block.empty() && (isBlank(*text) || place().line == 1)) {
      putBack();
      break;
    }
    if (isBlank(*text))
      continue;
    if (block.empty())
      start = place();
    bytes += text->size() + sizeof(std::string);
    if (bytes > kMaxRecordBytes)
      fail("{}: no blank line follows within {}, the limit for one record", start.text(),
           formatBytes(kMaxRecordBytes));
    block.emplace_back(*text);
  }
  return !block.empty();
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::vector<std::string> splitAtSpaces(std::string_view text) {
  std::vector<std::string> words;
  for (text = trimmed(text); !text.empty(); text = trimmed(text.substr(words.back().size())))
    words.emplace_back(text.substr(0, text.find_first_of(kSpaces)));
  return words;
}

int32_t takeCharacter(std::string_view &text) {
  int32_t character = 0;
  ptrdiff_t length = utf8proc_iterate(reinterpret_cast<const uint8_t *>(text.data()),
                                      std::ssize(text), &character);
  text.remove_prefix(std::max<ptrdiff_t>(length, 1));
  return character;
}

std::string lowerCase(std::string_view text) {
  std::string lower;
  while (!text.empty()) {
    std::array<uint8_t, 4> bytes{};
    ptrdiff_t length = utf8proc_encode_char(utf8proc_tolower(takeCharacter(text)), bytes.data());
    lower.append(bytes.begin(), bytes.begin() + length);
  }
  return lower;
}

} // namespace weft::runtime
