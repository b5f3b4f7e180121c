#pragma once

#include "frontend/check/Observer.h"

#include <map>

namespace weft::frontend {

/// A model's text with the types that checking it has found, as comments.
class Listing : public Observer {
public:
  /// Only tensors are shown.
  void assigned(Name name, const Value &value) override;

  std::string print(const SourceFile &file) const;

private:
  struct Types {
    std::string name;
    std::vector<std::string> spellings;
  };

  /// By file and line, and then by column.
  std::map<std::pair<const SourceFile *, uint32_t>, std::map<uint32_t, Types>> lines;
};

} // namespace weft::frontend
