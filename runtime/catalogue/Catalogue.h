#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::runtime {

/// An array of pointers to `parts`, and then null, that a program must define as `name`.
struct PartTable {
  std::string name;
  std::vector<std::string> parts;
};

/// The stages, predictors and commands that a model's command line can reach, as C symbols. Whoever
/// links this library has tables of all of them.
std::vector<PartTable> partTablesFor(std::string_view manifestJson);

} // namespace weft::runtime
