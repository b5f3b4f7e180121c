#pragma once

#include "lowering/Tune/Workbench.h"
#include "lowering/Tune/Workload.h"

namespace weft::tune {

/// A schedule in the form that the tuner keeps: every choice of the tuned functions is stated.
class TunedSchedule {
public:
  struct Unit {
    KernelOp kernel;
    const FunctionScope *scope = nullptr;
    /// Of all kernels with its name. It is equal if their code and their grids are.
    llvm::hash_code code = {};
    int64_t calls = 0;
  };

  /// Directives that are refused are left out.
  TunedSchedule(const Workbench &bench, const Workload &workload, const Rules &given);

  /// Those for other functions and targets as they were given, then the tuned ones in full.
  const Rules &getRules() const { return rules; }
  llvm::ArrayRef<Refusal> getRefusals() const { return lowered.refusals; }
  /// The kernels of the tuned functions, by name.
  const std::map<std::string, Unit> &getUnits() const { return units; }

  /// The names of the kernels that differ from those of `other`, or that only one of the two has.
  std::set<std::string> differences(const TunedSchedule &other) const;

private:
  Lowered lowered;
  Rules rules;
  std::map<std::string, Unit> units;
};

} // namespace weft::tune
