#pragma once

#include "runtime/session/Mirror.h"

#include <cstdint>
#include <map>
#include <vector>

namespace weft::runtime {

/// What the memory globals hold for one stream of batches: KV caches, or segment memories.
struct Memory {
  enum class Mode : uint8_t {
    /// Every call finds it empty, and is spared the work of filling it.
    Off,
    /// Each example of a call finds what the same example of the last call left.
    Carried,
    /// Calls do all the work of `Carried`, but each finds the same rows. For benchmarks.
    Held
  };

  struct Slot {
    /// A call reads `current` while it writes `next`, unless it only `appends` rows.
    Mirror current, next;
    bool appends = false;
    /// How many rows of `current` each example has. Examples past the end have none.
    std::vector<int32_t> rows;
  };

  explicit Memory(Mode mode) : mode(mode) {}
  static Memory carriedIf(bool carried) { return Memory(carried ? Mode::Carried : Mode::Off); }

  void clear() {
    for (auto &[global, slot] : slots)
      slot.rows.clear();
  }

  Mode mode;
  /// By index into `Manifest::globals`.
  std::map<int, Slot> slots;
};

} // namespace weft::runtime
