#pragma once

#include "runtime/Buffer.h"
#include "runtime/native/Grid.h"
#include "runtime/native/Variants.h"

#include <memory>

namespace weft::runtime {

/// Runs the host program that this executable is linked with.
class NativeEngine : public Engine {
public:
  explicit NativeEngine(const Variants &variants);

  std::optional<CodeSummary> describeCode() const override;
  void setThreads(int threads) override;
  void run(int function, const Frame &frame) override;
  double countFlops(int function, const Frame &frame) override;
  void startProfile() override;
  std::vector<KernelProfile> takeProfile() override;
  std::optional<Roofline> measureRoofline() override;

  void launch(int index, WeftRoutine routine, const int32_t *operands);

private:
  void placeSlots(const NativeFunction &function);
  double flopsOf(const Launch &launch) const;
  void dropMappedOperands(const Launch &launch, const int32_t *operands) const;

  Variants variants;
  Program program;
  std::unique_ptr<ThreadPool> pool = std::make_unique<ThreadPool>(1);
  Extents extents;
  Buffer arena;
  const Frame *current = nullptr;
  /// Inputs, outputs, loads, stores, literals, then slots.
  std::vector<void *> table;
  std::vector<size_t> slotStarts;
  std::vector<void *> buffers;
  /// As `Program::launches`, or empty when nothing is timed.
  std::vector<KernelProfile> profile;
};

} // namespace weft::runtime
