#include "test/cuda/cublas/Matmul.h"

#include "test/cuda/instructions/Roundings.h"

#include <algorithm>

namespace weft::standin {

/// op(matrix) by columns, with no gaps between them.
static std::vector<float> unpack(const GlobalMemory &memory, const Matrix &matrix,
                                 bool roundsToTf32) {
  std::vector<float> values(matrix.rows * matrix.columns);
  const void *start = memory.span(matrix.address, matrix.bytes()).data();
  for (size_t column = 0; column < matrix.columns; ++column)
    for (size_t row = 0; row < matrix.rows; ++row) {
      size_t at = column * matrix.ld + row;
      float value = matrix.isBf16 ? fromBf16(static_cast<const uint16_t *>(start)[at])
                                  : static_cast<const float *>(start)[at];
      values[matrix.isTransposed ? row * matrix.columns + column : column * matrix.rows + row] =
          roundsToTf32 ? std::bit_cast<float>(toTf32(value)) : value;
    }
  return values;
}

void Matmul::run(const GlobalMemory &memory) const {
  std::vector<float> left = unpack(memory, a, roundsToTf32),
                     right = unpack(memory, b, roundsToTf32);
  // With a beta of zero C is not read, so it may hold NaN.
  std::vector<float> addend = beta == 0 ? std::vector<float>() : unpack(memory, c, false);
  void *result = memory.span(d.address, d.bytes()).data();
  const size_t rows = d.rows, terms = depth();
  std::vector<float> sums(rows);
  for (size_t column = 0; column < d.columns; ++column) {
    std::ranges::fill(sums, 0);
    for (size_t term = 0; term < terms; ++term) {
      float factor = right[column * terms + term];
      for (size_t row = 0; row < rows; ++row)
        sums[row] = std::fma(left[term * rows + row], factor, sums[row]);
    }
    for (size_t row = 0; row < rows; ++row) {
      float value = alpha * sums[row] + (beta == 0 ? 0 : beta * addend[column * rows + row]);
      if (d.isBf16)
        static_cast<uint16_t *>(result)[column * d.ld + row] = toBf16(value);
      else
        static_cast<float *>(result)[column * d.ld + row] = value;
    }
  }
}

} // namespace weft::standin
