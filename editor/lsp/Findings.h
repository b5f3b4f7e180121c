#pragma once

#include "frontend/check/Observer.h"

#include <map>

namespace weft::editor {

/// What checking a model has found out about each mention of a name.
class Findings : public frontend::Observer {
public:
  struct Finding {
    frontend::Name name;
    /// Where it first had its value from, if it is a use.
    frontend::Range binding = {};
    /// The declaration of the function or block that it stands for, or of its instance's block.
    const frontend::Stmt *callable = nullptr;
    /// Such as `h: [seq, width]`: the first few that differ.
    std::vector<std::string> meanings = {};
    bool hasMoreMeanings = false;
    /// Those that the meanings mention, without their primes.
    Dims dims = {};
  };

  void assigned(frontend::Name name, const frontend::Value &value) override { note(name, value); }
  void declared(frontend::Name name, const frontend::Value &value) override { note(name, value); }
  void used(frontend::Name name, const frontend::Value &value, frontend::Range binding) override;

  /// That of the name which `cursor`, a pointer into a file's text, is in or just after.
  const Finding *find(const char *cursor) const;

private:
  Finding &note(frontend::Name name, const frontend::Value &value);

  /// By where the name's text is.
  std::map<const char *, Finding> findings;
};

inline bool touches(const char *cursor, llvm::StringRef name) {
  return std::less_equal()(name.begin(), cursor) && std::less_equal()(cursor, name.end());
}

} // namespace weft::editor
