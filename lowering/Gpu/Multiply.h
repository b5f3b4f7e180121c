#pragma once

#include "lowering/Gpu/Block.h"

namespace weft::gpu {

/// A matrix of words in shared memory, with a row for each row or column of the product.
struct Staged {
  int start = 0;
  int rows = 0, words = 0;
  /// It lies as its tensor does, so that threads copy neighbours to neighbours.
  bool termsInner = false;
  /// Moves the rows that a warp reads together into different banks.
  int padding = 0;

  int end() const {
    return start + (termsInner ? rows * (words + padding) : words * (rows + padding));
  }
  Expr indexOf(const Expr &row, const Expr &word) const;
  Expr at(const Expr &row, const Expr &word) const {
    return load(Halide::Int(32), kShared, indexOf(row, word));
  }
};

/// The sums of a block of a product, dealt out to the registers of the threads.
class Sums {
public:
  Sums(Block &block, SharedTile shared);

  /// With the tensor cores, unless the precision is f32.
  void add(const Staged &tall, const Staged &wide) const;
  void storeInto(const Staged &results) const;

private:
  void addByThread(const Staged &tall, const Staged &wide) const;
  void addByWarp(const Staged &tall, const Staged &wide) const;
  Expr sum(int row, int column) const;
  void setSum(int row, int column, const Expr &value) const;

  Block &block;
  /// Where in the block this thread's sums lie.
  std::vector<Expr> rows, columns;
  /// Of this thread's warp.
  Expr firstColumn;
  std::string registers;
};

} // namespace weft::gpu
