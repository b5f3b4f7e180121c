#include "test/cuda/ptx/Kernel.h"

#include <fmt/core.h>
#include <sstream>

namespace weft::standin {

std::string Kernel::describe(int line) const {
  std::istringstream lines(*source);
  std::string text;
  for (int passed = 0; passed < line; ++passed)
    std::getline(lines, text);
  std::istringstream words(text);
  std::string quoted;
  for (std::string word; words >> word;)
    quoted += (quoted.empty() ? "" : " ") + word;
  return fmt::format("{}{}line {} `{}`", name, name.empty() ? "" : ", ", line, quoted);
}

} // namespace weft::standin
