#pragma once

#include "test/cuda/ptx/Kernel.h"

#include <bit>

namespace weft::standin {

template <typename T>
using Lanes = std::array<T, kLanes>;

constexpr bool has(Mask lanes, int lane) { return (lanes >> lane) & 1; }

/// `for (int lane : LanesIn{mask})`
struct LanesIn {
  LanesIn begin() const { return *this; }
  LanesIn end() const { return {0}; }
  bool operator==(const LanesIn &) const = default;
  int operator*() const { return std::countr_zero(rest); }
  void operator++() { rest &= rest - 1; }

  Mask rest;
};

} // namespace weft::standin
