#pragma once

#include "lowering/Build/Cache.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <csignal>

namespace weft::tune {

/// Thrown by `Children::run` after SIGINT or SIGTERM.
struct Interrupted {};

struct Finished {
  enum class Kind : uint8_t { Succeeded, Failed, TimedOut };

  Kind kind = Kind::Failed;
  /// The exit status, or minus the signal that ended it.
  int status = 0;
  std::string output, errors;
  double seconds = 0;
};

/// Runs work that may crash or hang, one piece at a time. While it lives, SIGINT and SIGTERM wait
/// for the next `run`.
class Children {
public:
  /// Makes a temporary folder, which it removes at the end.
  Children();
  Children(const Children &) = delete;
  ~Children();

  const Path &getFolder() const { return folder; }

  /// Runs `work` in a process of its own, which after `seconds` is killed with all that it started.
  Finished run(double seconds, llvm::function_ref<int()> work) const;

private:
  Path folder;
  sigset_t awaited{}, before{};
};

/// Seconds since some fixed moment.
double now();

} // namespace weft::tune
