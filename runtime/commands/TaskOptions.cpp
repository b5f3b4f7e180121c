#include "runtime/commands/TaskOptions.h"

#include "runtime/support/Messages.h"

#include <bit>
#include <cfloat>
#include <charconv>
#include <cmath>

namespace weft::runtime {

static std::string describeValues(const TaskOption &option) {
  if (!option.choices.empty())
    return formatted("one of {}", fmt::join(option.choices, ", "));
  std::string text = option.element == Element::Int ? "a whole number" : "a number";
  if (option.least)
    text += formatted(" from {}", *option.least);
  return option.most ? formatted("{} up to {}", text, *option.most) : text;
}

static double parseOption(const TaskOption &option, const std::string &text) {
  if (option.element == Element::Bool)
    return text == "true";
  double value = NAN;
  if (auto choice = std::ranges::find(option.choices, text); choice != option.choices.end())
    value = static_cast<double>(choice - option.choices.begin());
  else if (const char *end = text.data() + text.size();
           option.choices.empty() && std::from_chars(text.data(), end, value).ptr != end)
    value = NAN;
  bool fits = option.element == Element::Int
                  ? value == std::floor(value) && std::abs(value) <= INT32_MAX
                  : std::abs(value) <= FLT_MAX;
  if (!fits || value < option.least.value_or(value) || value > option.most.value_or(value))
    fail<UsageError>("{}: expected {}, found '{}'", option.flag, describeValues(option), text);
  return value;
}

OptionValues chooseOptions(const Task &task, const Options &options) {
  OptionValues values;
  for (const TaskOption &option : task.options) {
    auto given = options.taskFlags.find(option.flag);
    double value =
        given == options.taskFlags.end() ? option.usual : parseOption(option, given->second);
    values[option.flag] = option.element == Element::Real
                              ? std::bit_cast<int32_t>(static_cast<float>(value))
                              : static_cast<int32_t>(value);
  }
  for (const auto &[flag, text] : options.taskFlags)
    if (!values.contains(flag))
      fail<UsageError>("{} is no option of the task '{}'", flag, task.name);
  return values;
}

std::string describeOption(const TaskOption &option) {
  if (option.element == Element::Bool)
    return option.help;
  if (option.choices.empty())
    return formatted("{} (default: {})", option.help, option.usual);
  return formatted("{}: {} (default: {})", option.help, describeValues(option),
                   option.choices.front());
}

} // namespace weft::runtime
