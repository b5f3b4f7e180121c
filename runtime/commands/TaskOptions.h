#pragma once

#include "runtime/commands/Commands.h"

namespace weft::runtime {

/// The value of each of a task's options: its flag's, or else its default.
OptionValues chooseOptions(const Task &task, const Options &options);

/// What `--help` says of one.
std::string describeOption(const TaskOption &option);

} // namespace weft::runtime
