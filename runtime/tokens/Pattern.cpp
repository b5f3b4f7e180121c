#include "runtime/tokens/Pattern.h"

#include "runtime/support/Messages.h"

#include <array>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

namespace weft::runtime {

/// PCRE2's \s has a character that Unicode no longer counts as white space.
static std::string withUnicodeSpaces(std::string_view expression) {
  std::string result;
  for (size_t at = 0; at < expression.size();) {
    std::string_view next = expression.substr(at, expression[at] == '\\' ? 2 : 1);
    result += next == "\\s" ? "\\p{White_Space}" : (next == "\\S" ? "\\P{White_Space}" : next);
    at += next.size();
  }
  return result;
}

std::string literally(std::string_view text) {
  std::string expression;
  for (char byte : text)
    expression.append(std::ispunct(static_cast<uint8_t>(byte)) ? "\\" : "") += byte;
  return expression;
}

Pattern::Pattern(const std::string &given, std::string place) : place(std::move(place)) {
  std::string expression = withUnicodeSpaces(given);
  int error = 0;
  size_t offset = 0;
  code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(),
                           PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
                           &error, &offset, nullptr),
             pcre2_code_free);
  if (!code)
    refuse(error);
}

void Pattern::refuse(int error) const {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  fail("{}: its pattern cannot be used: {}", place, reinterpret_cast<const char *>(message.data()));
}

std::vector<std::string_view> Pattern::findAll(std::string_view text) const {
  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const size_t *bounds = pcre2_get_ovector_pointer(match.get());
  std::vector<std::string_view> found;
  for (size_t at = 0; at < text.size(); at = bounds[1]) {
    // Checking the rest of the text at every match would take quadratic time.
    int status = pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at,
                             PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (status == PCRE2_ERROR_NOMATCH)
      break;
    if (status < 0)
      refuse(status);
    found.push_back(text.substr(bounds[0], bounds[1] - bounds[0]));
  }
  return found;
}

} // namespace weft::runtime
