#pragma once

#include "runtime/native/Grid.h"

namespace weft::runtime {

/// What the engines of compiled programs share: the plan, its sizes in a call, and its costs.
class PlanEngine : public Engine {
public:
  double countFlops(int function, const Frame &frame) override;
  void startProfile() override;
  std::vector<KernelProfile> takeProfile() override;

  /// The host program calls this for each step of a function.
  virtual void launch(int index, WeftRoutine routine, const int32_t *operands) = 0;

protected:
  explicit PlanEngine(const WeftVariant &variant);

  /// Throws `UserError` for a tensor that routines could not index.
  int64_t elementsOf(NativeFunction::Room room) const;
  bool isProfiling() const { return !profile.empty(); }
  /// Enters one run of a launch in the profile.
  void charge(int index, double seconds);

  Program program;
  Extents extents;

private:
  double flopsOf(const Launch &launch) const;

  /// As `Program::launches`, or empty when nothing is timed.
  std::vector<KernelProfile> profile;
};

} // namespace weft::runtime
