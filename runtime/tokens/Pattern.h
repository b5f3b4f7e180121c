#pragma once

#include <memory>
#include <string>
#include <vector>

struct pcre2_real_code_8;

namespace weft::runtime {

/// A regular expression over Unicode text.
class Pattern {
public:
  /// `place` begins its messages.
  Pattern(const std::string &given, std::string place);

  /// The matches that are not empty, from left to right. `text` must be valid UTF-8.
  std::vector<std::string_view> findAll(std::string_view text) const;

private:
  [[noreturn]] void refuse(int error) const;

  std::string place;
  std::shared_ptr<pcre2_real_code_8> code;
};

/// An expression that matches just this text.
std::string literally(std::string_view text);

} // namespace weft::runtime
