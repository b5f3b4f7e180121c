#pragma once

#include "runtime/Manifest.h"

#include <algorithm>

namespace weft::runtime {

/// The name may be empty when there is only one to choose from. `chooseTask` gives one that trains.
const Task &chooseTask(const Manifest &manifest, const std::string &name);
/// Refuses a task whose training was left out, as it is for weights that `weft quantize` made.
void expectTraining(const Task &task);
const Task &choosePredictingTask(const Manifest &manifest, const std::string &name);
const Entry &chooseEntry(const Manifest &manifest, const std::string &name);
/// Returns a position in `names`, where `kind` says what they are the names of.
size_t choose(const std::vector<std::string> &names, const std::string &name,
              std::string_view kind);

template <typename Named>
std::vector<std::string> namesOf(const std::vector<Named> &things) {
  std::vector<std::string> names(things.size());
  std::ranges::transform(things, names.begin(), &Named::name);
  return names;
}

} // namespace weft::runtime
