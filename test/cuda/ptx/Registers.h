#pragma once

#include "test/cuda/ptx/Kernel.h"

#include <optional>

namespace weft::standin {

/// A register or a constant. Until `assignSlots`, a `Slot` is an index among these.
struct Value {
  int bits;
  std::optional<uint64_t> constant;
  bool isSpecial = false;
  /// The instructions that mention it lie between these.
  size_t first = SIZE_MAX, last = 0;
  /// Whether the first of them writes it in every lane that gets there.
  bool startsWritten = false;
};

/// Lays out the register file, and rewrites the kernel's slots. LLVM names thousands of registers,
/// which would fit no cache, so those with short lives share slots.
void assignSlots(Kernel &kernel, const std::vector<Value> &values);

} // namespace weft::standin
