#include "runtime/session/Options.h"

#include "runtime/support/Messages.h"

#include <algorithm>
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

double parseOption(const TaskOption &option, const std::string &text) {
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

void checkOptions(const Task &task, const OptionTexts &given) { changedOptions(task, given); }

OptionTexts changedOptions(const Task &task, const OptionTexts &given) {
  OptionTexts changed;
  for (const auto &[flag, text] : given) {
    auto option = std::ranges::find(task.options, flag, &TaskOption::flag);
    if (option == task.options.end())
      fail<UsageError>("{} is no option of the task '{}'{}", flag, task.name,
                       flag == "--rate" ? "; its optimiser would have to call adjustable_rate"
                                        : "");
    double value = parseOption(*option, text);
    bool isReal = option->element == Element::Real;
    if (isReal ? static_cast<float>(value) != static_cast<float>(option->usual)
               : value != option->usual)
      changed[flag] = option->element == Element::Bool || !option->choices.empty()
                          ? text
                          : formatted("{}", value);
  }
  return changed;
}

bool takesOption(const Manifest &manifest, int function, const TaskOption &option) {
  return function >= 0 &&
         std::ranges::count(manifest.functions[function].inputs, option.port, &Port::name) > 0;
}

std::string spellOptions(const OptionTexts &options) {
  std::string all;
  for (const auto &[flag, text] : options)
    appendFormatted(all, "{}{} {}", all.empty() ? "" : " ", flag, text);
  return all;
}

std::string describeOption(const TaskOption &option) {
  if (option.element == Element::Bool)
    return option.help;
  if (option.choices.empty())
    return formatted("{} (default: {:.7g})", option.help, option.usual);
  return formatted("{}: {} (default: {})", option.help, describeValues(option),
                   option.choices.front());
}

} // namespace weft::runtime
