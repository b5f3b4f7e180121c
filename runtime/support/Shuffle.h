#pragma once

#include "runtime/support/Random.h"

#include <bit>
#include <utility>

namespace weft::runtime {

/// Where a random permutation of `0 .. count - 1` takes `index`. It is a Feistel network, repeated
/// until it lands in range, so that shuffling takes no memory.
inline int64_t permuted(int64_t index, int64_t count, uint64_t key) {
  constexpr int kRounds = 8;
  int halfBits = (std::bit_width(static_cast<uint64_t>(count)) + 1) / 2;
  uint64_t mask = (uint64_t{1} << halfBits) - 1;
  do {
    uint64_t left = index >> halfBits, right = index & mask;
    for (int round = 0; round < kRounds; ++round)
      left = std::exchange(right, left ^ (combineHash(combineHash(key, round), right) & mask));
    index = static_cast<int64_t>(left << halfBits | right);
  } while (index >= count);
  return index;
}

} // namespace weft::runtime
