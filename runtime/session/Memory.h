#pragma once

#include "runtime/session/PagedRows.h"

#include <cstdint>
#include <map>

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

  explicit Memory(Mode mode) : mode(mode) {}
  static Memory carriedIf(bool carried) { return Memory(carried ? Mode::Carried : Mode::Off); }

  void clear() {
    for (auto &[global, rows] : globals)
      rows.clear();
  }

  /// Frees all examples but these, which are in order and become the batch.
  void keep(std::span<const int> examples) {
    for (auto &[global, rows] : globals)
      rows.keep(examples);
  }

  Mode mode;
  /// By index into `Manifest::globals`.
  std::map<int, PagedRows> globals;
};

/// As `Memory::globals`.
using PackedMemory = std::map<int, PackedRows>;

} // namespace weft::runtime
