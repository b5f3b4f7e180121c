#include "runtime/support/Messages.h"

#include <array>
#include <cerrno>
#include <system_error>
#include <unistd.h>
#include <utf8proc.h>
#include <utility>

namespace weft::runtime {

/// The length of the first character of `text`, or a negative number if it is not UTF-8.
static ptrdiff_t decodeCharacter(std::string_view text, int32_t &character) {
  return utf8proc_iterate(reinterpret_cast<const uint8_t *>(text.data()), std::ssize(text),
                          &character);
}

void appendArguments(std::string &text, fmt::string_view format, fmt::format_args arguments) {
  fmt::vformat_to(std::back_inserter(text), format, arguments);
}

void failSystem(std::string_view path, std::string_view action) {
  fail("{}: cannot {}: {}", path, action, std::generic_category().message(errno));
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    int32_t character = 0;
    ptrdiff_t length = decodeCharacter(text, character);
    if (length < 0) {
      length = 1;
      result += formatted("\\x{:02x}", static_cast<uint8_t>(text.front()));
    } else if (utf8proc_category(character) == UTF8PROC_CATEGORY_CC) {
      result += formatted("\\x{:02x}", character);
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return result;
}

size_t validUtf8Prefix(std::string_view text) {
  size_t valid = 0;
  while (valid < text.size()) {
    int32_t character = 0;
    bool isAscii = (text[valid] & 0x80) == 0;
    ptrdiff_t length = isAscii ? 1 : decodeCharacter(text.substr(valid), character);
    if (length < 0)
      break;
    valid += length;
  }
  return valid;
}

static thread_local const Redirection *redirection = nullptr;

Redirection::Redirection(Sink output, Sink told)
    : output(std::move(output)), told(std::move(told)), outer(std::exchange(redirection, this)) {}

Redirection::~Redirection() { redirection = outer; }

static bool isOutputRedirected() { return redirection && redirection->output; }

bool isOutputShown() { return !isOutputRedirected() && isatty(STDOUT_FILENO); }

void emit(std::string_view text) {
  if (isOutputRedirected())
    redirection->output(text);
  else if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
           std::fflush(stdout) != 0)
    failSystem("standard output", "write");
}

void emitText(std::string_view text) {
  if (!isOutputShown()) {
    emit(text);
    return;
  }
  std::string shown;
  for (size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find_first_of("\t\n"), text.size());
    shown += printable(text.substr(0, end));
    shown += text.substr(end, 1);
  }
  emit(shown);
}

static bool isTellingSilent = false;

void silenceTelling(bool isSilent) { isTellingSilent = isSilent; }

void tell(std::string_view line) {
  if (redirection && redirection->told)
    redirection->told(line);
  else if (!isTellingSilent)
    std::fprintf(stderr, "%s\n", printable(line).c_str());
}

std::string formatBytes(double bytes) {
  constexpr std::array kUnits = {"bytes", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit)
    bytes /= 1024;
  return formatted("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, kUnits[unit]);
}

} // namespace weft::runtime
