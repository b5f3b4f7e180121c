#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace weft::runtime {

/// Named numbers, kept in the order that they were added.
class Report {
public:
  void add(std::string name, std::variant<int64_t, double> value) {
    figures.emplace_back(std::move(name), value);
  }

  std::vector<std::string> names() const;
  /// The number with this name, which must exist.
  double at(const std::string &name) const;

  /// One object, which ends with `moreMembers`. A number that is not finite is null.
  std::string asJson(const std::string &moreMembers = "") const;
  /// Such as "loss 5.1, accuracy 0.25".
  std::string asSentence() const;
  /// Prints JSON, or else a line for each number.
  void print(bool json) const;

private:
  std::vector<std::pair<std::string, std::variant<int64_t, double>>> figures;
};

} // namespace weft::runtime
