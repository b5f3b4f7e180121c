#pragma once

#include "runtime/Buffer.h"
#include "runtime/native/Arena.h"
#include "runtime/native/NanFinder.h"
#include "runtime/native/PlanEngine.h"
#include "runtime/native/SparseGradients.h"
#include "runtime/native/Variants.h"

#include <memory>

namespace weft::runtime {

/// Runs the host program that this executable is linked with.
class NativeEngine : public PlanEngine {
public:
  explicit NativeEngine(const Variants &variants);

  /// From now on, gives back the pages of a mapped parameter after every kernel that reads it.
  void keepNoPages() { keepsPages = false; }

  std::optional<CodeSummary> describeCode() const override;
  void setThreads(int threads) override;
  std::optional<Roofline> measureRoofline() override;
  void launch(int index, WeftRoutine routine, const int32_t *operands) override;

private:
  void beginStep() override;
  void resizeBuffers(std::span<const NativeFunction::Room> rooms) override;
  void read(int32_t buffer, std::span<int32_t> elements) override;
  void write(int32_t buffer, std::span<const int32_t> elements, int32_t source) override;

  void copyPointersOfFrame();
  void placeSlots();
  size_t bytesOf(NativeFunction::Room room) const {
    return elementsOf(room) * program.types[room.type].elementBytes();
  }
  std::span<void *> slots() { return std::span(table).last(native().slots); }
  void findReadOnce(const Launch &launch, const int32_t *operands);

  Variants variants;
  bool keepsPages = true;
  std::vector<std::string_view> readOnce;
  std::unique_ptr<ThreadPool> pool = std::make_unique<ThreadPool>(1);
  Buffer arena;
  /// By function.
  std::vector<ArenaLayout> layouts;
  /// By slot: those whose size a call computes lie outside the arena, so that each can grow alone.
  std::vector<Buffer> computedSlots;
  NanFinder nanFinder;
  SparseGradients sparse;
  /// The element of `NativeFunction::finishedStores` for the next launch.
  const std::vector<int> *finishedStores = nullptr;
  /// Inputs, outputs, loads, stores, literals, then slots.
  std::vector<void *> table;
  std::vector<size_t> roomBytes;
  std::vector<void *> buffers;
};

} // namespace weft::runtime
