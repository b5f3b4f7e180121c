#pragma once

#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <functional>
#include <string>
#include <string_view>

namespace weft::runtime {

/// All formatting goes through here, so that fmt is compiled once and not in every file.
void appendArguments(std::string &text, fmt::string_view format, fmt::format_args arguments);

template <typename... Args>
void appendFormatted(std::string &text, fmt::format_string<Args...> format, Args &&...args) {
  appendArguments(text, format, fmt::make_format_args(args...));
}

template <typename... Args>
std::string formatted(fmt::format_string<Args...> format, Args &&...args) {
  std::string text;
  appendFormatted(text, format, std::forward<Args>(args)...);
  return text;
}

template <typename Error = UserError, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args) {
  throw Error(formatted(format, std::forward<Args>(args)...));
}

/// Fails with "PATH: cannot ACTION: " and the text of `errno`.
[[noreturn]] void failSystem(std::string_view path, std::string_view action);

/// `text` with control characters and bytes that are not UTF-8 escaped, so a terminal can show it.
std::string printable(std::string_view text);

/// The length of the longest prefix of `text` that is UTF-8.
size_t validUtf8Prefix(std::string_view text);

/// Writes to standard output, at once.
void emit(std::string_view text);

/// The same for users' text. A terminal is not sent its control characters, but a file keeps them.
void emitText(std::string_view text);

/// Whether what is emitted goes to a terminal.
bool isOutputShown();

/// While it exists, what this thread emits and tells goes to these, unless they are null.
class Redirection {
public:
  using Sink = std::function<void(std::string_view)>;

  Redirection(Sink output, Sink told);
  Redirection(const Redirection &) = delete;
  ~Redirection();

  const Sink output, told;

private:
  const Redirection *outer;
};

/// Writes one line to standard error.
void tell(std::string_view line);
/// Of several ranks, only one tells of what they all find.
void silenceTelling(bool isSilent);

template <typename... Args>
void notice(fmt::format_string<Args...> format, Args &&...args) {
  tell("note: " + formatted(format, std::forward<Args>(args)...));
}

/// Such as "1.5 GiB".
std::string formatBytes(double bytes);

} // namespace weft::runtime
