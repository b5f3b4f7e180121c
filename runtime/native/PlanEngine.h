#pragma once

#include "runtime/native/Grid.h"
#include "runtime/native/LoopStack.h"

namespace weft::runtime {

/// Runs a compiled host program. A CPU and a GPU differ only in where its buffers and kernels are.
class PlanEngine : public Engine {
public:
  void run(int function, const Frame &frame) final;
  double countFlops(int function, const Frame &frame) override;
  void startProfile() override;
  std::vector<KernelProfile> takeProfile() override;

  /// The host program calls these four.
  void launchIfWanted(int index, WeftRoutine routine, const int32_t *operands);
  int32_t chooseSubset(int index, const int32_t *operands);
  virtual bool advance(int loop) { return loops.advance(native().loops[loop]); }
  bool nextStep(int until, std::span<const Feed> feeds);

protected:
  explicit PlanEngine(const WeftVariant &variant);

  /// Fills the table of buffers, for a call or one decode step of it.
  virtual void beginStep() = 0;
  virtual void launch(int index, WeftRoutine routine, const int32_t *operands) = 0;
  /// Hands over the outputs.
  virtual void endStep() {}
  /// Makes room for what a subset has sized: `rooms`, and outputs and stores of the frame.
  virtual void resizeBuffers(std::span<const NativeFunction::Room> rooms) = 0;
  /// These take a position in the table. `read` waits for the launches before it, and what `write`
  /// is given follows from the buffer `source`.
  virtual void read(int32_t buffer, std::span<int32_t> elements) = 0;
  virtual void write(int32_t buffer, std::span<const int32_t> elements, int32_t source) = 0;

  NativeFunction &native() { return program.functions[running]; }
  /// Throws `UserError` for a tensor that compiled kernels could not index.
  int64_t elementsOf(NativeFunction::Room room) const;
  /// Fills `starts` for a launch's operands, or empties it if none of them is a memory or a view.
  void findStarts(const Launch &launch, const int32_t *operands);
  bool isProfiling() const { return !profile.empty(); }
  /// Enters one run of a launch in the profile, which did a `share` of its multiply-adds.
  void charge(int index, double seconds, double share = 1);

  const WeftVariant &variant;
  Program program;
  Extents extents;
  LoopStack loops{extents};
  int running = 0;
  const Frame *current = nullptr;
  std::vector<Starts> starts;

private:
  void enter(int function, const Frame &frame);
  bool isWanted(const Launch &launch) const;
  double flopsOf(const Launch &launch) const;
  /// Of a range of a function's launches, all of which are in the loops that are open.
  double flopsOf(const NativeFunction &function, size_t first, size_t end);

  /// As `Program::launches`, or empty when nothing is timed.
  std::vector<KernelProfile> profile;
  /// What `starts` refers to, by operand.
  std::vector<std::vector<int64_t>> startsInViews;
  std::vector<int32_t> chosen, members, places, counts;
};

} // namespace weft::runtime
