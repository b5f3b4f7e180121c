#pragma once

#include "runtime/session/Session.h"

namespace weft::runtime {

/// One call of a session's function. It fills the frame, and keeps it up to date while the engine
/// runs.
class Session::RunningCall final : FrameOwner {
public:
  RunningCall(Session &session, int function, const Batch &batch, Memory &memory,
              const Moment &moment);

  /// Either may be null.
  void run(CallListener *listener, const NextStep *nextOfLoop);
  int64_t countOutput(int output);

private:
  void setSizes(DimId dim, std::span<const int32_t> sizes) override;
  bool nextStep(int until, std::span<const Feed> feeds) override;

  void beginStep();
  void endStep();
  void bindInputs();
  void bindOutput(size_t index);
  /// A memory that is off has no rows, and needs no pages.
  bool isPaged(int global) const;
  WrittenRows *writtenRowsOf(int global) const;
  void bindStore(size_t index);
  void bindLoads();

  Session &session;
  const Manifest &model;
  int function;
  const Function &signature;
  Call &call;
  Frame &frame;
  const Batch *batch;
  Memory &memory;
  Moment moment;
  const NextStep *next = nullptr;
  /// While an output is counted: its type, and how many of the subsets that size it are yet to
  /// come.
  const TensorType *counted = nullptr;
  int64_t awaitedSubsets = 0;
};

} // namespace weft::runtime
