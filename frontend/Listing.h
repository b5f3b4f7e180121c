#pragma once

#include "frontend/Source.h"
#include "frontend/emit/Value.h"

#include <map>

namespace weft::frontend {

/// A model's text with the types that checking it has found, as comments.
class Listing {
public:
  /// Notes that `name` at `range` has been given `value`. Only tensors are shown.
  void note(const Range &range, llvm::StringRef name, const Value &value);

  std::string print(const SourceFile &file) const;

private:
  /// A function's text is checked once for each call, perhaps with other dimensions.
  struct Types {
    std::string name;
    std::vector<std::string> spellings;
  };

  /// By file and line, and then by column.
  std::map<std::pair<const SourceFile *, uint32_t>, std::map<uint32_t, Types>> lines;
};

} // namespace weft::frontend
