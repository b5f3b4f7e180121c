#pragma once

#include "runtime/Buffer.h"
#include "runtime/native/NanFinder.h"
#include "runtime/native/PlanEngine.h"
#include "runtime/native/Variants.h"

#include <memory>

namespace weft::runtime {

/// Runs the host program that this executable is linked with.
class NativeEngine : public PlanEngine {
public:
  explicit NativeEngine(const Variants &variants);

  std::optional<CodeSummary> describeCode() const override;
  void setThreads(int threads) override;
  void run(int function, const Frame &frame) override;
  std::optional<Roofline> measureRoofline() override;
  void launch(int index, WeftRoutine routine, const int32_t *operands) override;

private:
  void placeSlots(const NativeFunction &function);
  void dropMappedOperands(const Launch &launch, const int32_t *operands) const;

  Variants variants;
  std::unique_ptr<ThreadPool> pool = std::make_unique<ThreadPool>(1);
  Buffer arena;
  NanFinder nanFinder;
  const Frame *current = nullptr;
  /// The element of `NativeFunction::finishedStores` for the next launch.
  const std::vector<int> *finishedStores = nullptr;
  /// Inputs, outputs, loads, stores, literals, then slots.
  std::vector<void *> table;
  std::vector<size_t> slotStarts;
  std::vector<void *> buffers;
};

} // namespace weft::runtime
