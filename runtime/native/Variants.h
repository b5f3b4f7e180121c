#pragma once

#include "runtime/native/Host.h"

#include <span>
#include <string>
#include <vector>

namespace weft::runtime {

/// The variants that this executable holds, and the one of them that it uses.
class Variants {
public:
  /// Chooses the one that `WEFT_CPU` names, or else the best that this CPU runs.
  Variants();

  /// There is always one, since a program can describe itself on any CPU.
  const WeftVariant &chosen() const { return *choice; }
  bool canRun() const { return runnable; }
  /// Throws `UserError` unless `canRun()`.
  void checkCpu() const;
  std::vector<std::string> names() const;

private:
  std::span<const WeftVariant> held;
  const WeftVariant *choice = nullptr;
  bool runnable = false;
};

} // namespace weft::runtime
