#pragma once

#include <cstdint>
#include <map>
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

  /// A figure that this data gives no value. `reason` says why.
  void addUndefined(std::string name, std::string reason);

  std::vector<std::string> names() const;
  /// The number with this name, which must exist. An undefined one is not a number.
  double at(const std::string &name) const;
  /// Refuses a figure that is a NaN or an infinity, and says why any is undefined.
  void expectFinite() const;

  /// One object, which ends with `moreMembers`. A number that is not finite is null.
  std::string asJson(const std::string &moreMembers = "") const;
  /// Such as "loss 5.1, accuracy 0.25".
  std::string asSentence() const;
  /// Prints JSON, or else a line for each number.
  void print(bool json) const;

private:
  std::string spell(const std::string &name, std::variant<int64_t, double> value) const;

  std::vector<std::pair<std::string, std::variant<int64_t, double>>> figures;
  std::map<std::string, std::string> undefined;
};

} // namespace weft::runtime
