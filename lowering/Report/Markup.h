#pragma once

#include "llvm/Support/FormatVariadic.h"

namespace weft::report {

/// HTML, into which text gets only by being escaped.
class Markup {
public:
  Markup() = default;

  /// `format` is markup, as for `llvm::formatv`. Of the values, all strings are text.
  template <size_t Length, typename... Values>
  explicit Markup(const char (&format)[Length], const Values &...values) {
    if constexpr (sizeof...(values) == 0)
      html = format;
    else
      html = llvm::formatv(format, convert(values)...);
  }

  template <size_t Length, typename... Values>
  void add(const char (&format)[Length], const Values &...values) {
    html += Markup(format, values...).html;
  }

  const std::string &str() const { return html; }

private:
  static std::string convert(llvm::StringRef text);
  static std::string convert(const Markup &markup) { return markup.html; }
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  static Number convert(Number number) {
    return number;
  }

  std::string html;
};

/// With three digits, or all that stand before the point.
std::string figure(double value);

} // namespace weft::report
