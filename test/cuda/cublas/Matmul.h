#pragma once

#include "test/cuda/machine/Memory.h"

namespace weft::standin {

/// A matrix on the device, stored by columns.
struct Matrix {
  size_t elementBytes() const { return isBf16 ? 2 : 4; }
  size_t bytes() const {
    return rows && columns ? ((columns - 1) * ld + rows) * elementBytes() : 0;
  }

  bool isBf16;
  uint64_t rows, columns, ld;
  uint64_t address = 0;
  bool isTransposed = false;
};

/// D = alpha op(A) op(B) + beta C
struct Matmul {
  uint64_t depth() const { return a.isTransposed ? a.rows : a.columns; }
  /// Throws a `Fault` if a matrix is out of bounds.
  void run(const GlobalMemory &memory) const;

  Matrix a, b, c, d;
  bool roundsToTf32;
  float alpha = 1, beta = 0;
};

} // namespace weft::standin
