#pragma once

#include "runtime/Manifest.h"

namespace weft::runtime {

/// Values for the options of a task, as they were typed, by their flags.
using OptionTexts = std::map<std::string, std::string>;

/// The value that `text` gives an option. Refuses one that it does not allow.
double parseOption(const TaskOption &option, const std::string &text);

/// Refuses a flag that is none of the task's, and a value that its option does not allow.
void checkOptions(const Task &task, const OptionTexts &given);

/// Those that differ from their defaults, each spelled in one way.
OptionTexts changedOptions(const Task &task, const OptionTexts &given);

/// Whether a function of the task takes the option. `function` may be -1.
bool takesOption(const Manifest &manifest, int function, const TaskOption &option);

/// Such as "--decay 0.1 --rate 0.01".
std::string spellOptions(const OptionTexts &options);

/// What `--help` says of one.
std::string describeOption(const TaskOption &option);

} // namespace weft::runtime
