#include "runtime/io/Lines.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utf8proc.h>

namespace weft::runtime {

std::optional<Line> Lines::readPart() {
  std::optional<Line> part = files.current().next();
  while (!part && files.advance())
    part = files.current().next();
  return part;
}

std::optional<Line> Lines::nextPart() {
  std::optional<Line> part = readPart();
  current.place = files.current().place();
  return part;
}

bool Lines::readAhead() {
  std::string text;
  while (std::optional<Line> part = readPart()) {
    if (text.size() + part->text.size() > kMaxRecordBytes)
      fail("{}: this line is longer than {}, the limit for one record",
           files.current().place().text(), formatBytes(kMaxRecordBytes));
    text += part->text;
    if (part->endsLine) {
      ahead.push_back({std::move(text), files.current().place()});
      return true;
    }
  }
  return false;
}

std::optional<std::string_view> Lines::next() {
  if (ahead.empty() && !readAhead())
    return std::nullopt;
  current = std::move(ahead.front());
  ahead.pop_front();
  return current.text;
}

const PlacedLine *Lines::peek(const std::function<bool(const PlacedLine &)> &test) {
  for (size_t index = 0, bytes = 0;
       bytes <= kMaxRecordBytes && (index < ahead.size() || readAhead()); ++index) {
    if (test(ahead[index]))
      return &ahead[index];
    bytes += ahead[index].text.size() + sizeof(PlacedLine);
  }
  return nullptr;
}

std::vector<PlacedLine> Lines::peekFilled(size_t count) {
  std::vector<PlacedLine> filled;
  peek([&](const PlacedLine &line) {
    if (!isBlank(line.text))
      filled.push_back(line);
    return filled.size() == count || pausesAfter(line);
  });
  return filled;
}

bool Lines::nextBlock(std::vector<std::string> &block, Place &start) {
  block.clear();
  size_t bytes = 0;
  while (std::optional<std::string_view> text = next()) {
    if (!block.empty() && (isBlank(*text) || place().line == 1)) {
      ahead.push_front(std::move(current));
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

std::string withPlainSpaces(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    std::string_view before = text;
    int32_t character = takeCharacter(text);
    bool isSpace = character >= 0x80 && *utf8proc_category_string(character) == 'Z';
    plain += isSpace ? " " : before.substr(0, before.size() - text.size());
  }
  return plain;
}

std::string onOneLine(std::string text) {
  std::ranges::replace_if(text, [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
  return text;
}

std::string withEach(std::string text, std::string_view sought, std::string_view replacement) {
  for (size_t at = 0; (at = text.find(sought, at)) != std::string::npos; at += replacement.size())
    text.replace(at, sought.size(), replacement);
  return text;
}

bool isDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<double> numberIn(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double number = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  bool isNumber = error == std::errc() && end == text.data() + text.size() && std::isfinite(number);
  return isNumber ? std::optional(number) : std::nullopt;
}

std::vector<std::string> splitAtSpaces(std::string_view text) {
  std::vector<std::string> words;
  for (text = trimmed(text); !text.empty(); text = trimmed(text.substr(words.back().size())))
    words.emplace_back(text.substr(0, text.find_first_of(kSpaces)));
  return words;
}

std::vector<std::string> splitAtAny(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
    end = std::min(text.find_first_of(separators, begin), text.size());
    parts.emplace_back(trimmed(text.substr(begin, end - begin)));
  }
  return parts;
}

int32_t takeCharacter(std::string_view &text) {
  if (auto byte = static_cast<uint8_t>(text.empty() ? 0x80 : text.front()); byte < 0x80) {
    text.remove_prefix(1);
    return byte;
  }
  int32_t character = 0;
  ptrdiff_t length = utf8proc_iterate(reinterpret_cast<const uint8_t *>(text.data()),
                                      std::ssize(text), &character);
  text.remove_prefix(std::max<ptrdiff_t>(length, 1));
  return character;
}

int64_t countCharacters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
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
