#pragma once

#include "runtime/support/Files.h"

namespace weft::runtime {

/// Scalars for TensorBoard: records of TensorFlow's `Event` message.
class EventFile {
public:
  /// Starts a new file in `folder`. Readers forget what earlier ones say from `firstStep` on.
  EventFile(const Path &folder, int64_t firstStep);

  /// Whether one was ever started in `folder`.
  static bool isIn(const Path &folder);

  /// The tag is `prefix` and then `name`.
  void add(std::string_view prefix, std::string_view name, double value);
  /// Writes what was added.
  void endStep(int64_t step);

private:
  void writeEvent(int64_t step, int field, std::string_view contents);

  File file;
  // These keep their storage, so that a step allocates nothing.
  std::string scalar, summary, event, record;
};

} // namespace weft::runtime
