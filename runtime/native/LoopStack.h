#pragma once

#include "runtime/native/Grid.h"

namespace weft::runtime {

/// The loops that a call is in. A step is like a call of its own, on the examples that take it.
class LoopStack {
public:
  /// `extents` is that of the innermost step from here on, and of the call again once all have
  /// ended.
  explicit LoopStack(Extents &extents) : extents(extents) {}

  /// For a new call, since the last may have ended in an error.
  void clear() { open = 0; }
  int depth() const { return open; }
  /// Starts `loop`, or its next step. Returns false, and ends it, if no example takes that step.
  bool advance(const NativeFunction::Loop &loop);

  /// Where each example of the present step starts in a view. `own` has those of a memory.
  void findStarts(const Launch::Operand &operand, Starts own, std::vector<int64_t> &starts) const;

private:
  struct Level {
    const NativeFunction::Loop *loop = nullptr;
    int64_t step = 0;
    /// Of what the loop is in.
    Extents outer;
    /// The examples of `outer` that take the step.
    std::vector<int> takers;
  };

  const Extents &extentsAt(int depth) const {
    return depth == open ? extents : levels[depth].outer;
  }
  /// The number that an example of the present step has among those at `depth`.
  int exampleAt(int depth, int example) const;

  Extents &extents;
  /// Only so many are in use. The rest keep their memory for later loops.
  int open = 0;
  std::vector<Level> levels;
};

} // namespace weft::runtime
