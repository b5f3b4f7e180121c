#include "runtime/train/Report.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

#include <cmath>

namespace weft::runtime {

void Report::addUndefined(std::string name, std::string reason) {
  add(name, std::nan(""));
  undefined.emplace(std::move(name), std::move(reason));
}

void Report::expectFinite() const {
  for (const auto &[name, value] : figures)
    if (!undefined.contains(name) && !std::isfinite(at(name)))
      fail("the figure '{}' is not finite: it is {}. Built with --find-nan, the same command names "
           "the source line",
           name, std::isnan(at(name)) ? "a NaN" : "an infinity");
  for (const auto &[name, reason] : undefined)
    notice("'{}' is undefined: {}", name, reason);
}

std::string Report::spell(const std::string &name, std::variant<int64_t, double> value) const {
  if (undefined.contains(name))
    return "undefined";
  const auto *real = std::get_if<double>(&value);
  return real ? formatted("{:.6g}", *real) : std::to_string(std::get<int64_t>(value));
}

std::vector<std::string> Report::names() const {
  std::vector<std::string> all;
  all.reserve(figures.size());
  for (const auto &[name, value] : figures)
    all.push_back(name);
  return all;
}

double Report::at(const std::string &name) const {
  for (const auto &[own, value] : figures)
    if (own == name)
      return std::visit([](auto number) { return static_cast<double>(number); }, value);
  fail<std::logic_error>("an evaluation has no figure '{}'", name);
}

std::string Report::asJson(const std::string &moreMembers) const {
  std::string members;
  for (const auto &[name, value] : figures)
    members += formatted("{}{}:{}", members.empty() ? "" : ",", Json(name).dump(),
                         std::visit([](auto number) { return Json(number).dump(); }, value));
  return "{" + members + (moreMembers.empty() ? "" : ",") + moreMembers + "}";
}

std::string Report::asSentence() const {
  std::string text;
  for (const auto &[name, value] : figures)
    text += formatted("{}{} {}", text.empty() ? "" : ", ", name, spell(name, value));
  return text;
}

void Report::print(bool json) const {
  if (json) {
    emit(asJson() + "\n");
    return;
  }
  size_t width = 0;
  for (const auto &[name, value] : figures)
    width = std::max(width, name.size());
  for (const auto &[name, value] : figures)
    emit(formatted("{:{}}  {}\n", name, width, spell(name, value)));
}

} // namespace weft::runtime
