#pragma once

#include "lowering/Gpu/Block.h"

namespace weft::gpu {

/// A warp's threads stand in 8 rows of 4.
inline constexpr int kSquare = 8, kQuad = 4;

/// A matrix dealt out to the threads of a block, as the tensor cores hold their results. In every
/// 8 by 8 square of a warp's part, a thread has two neighbours of one row.
///
/// Warps stand one below another as far as the rows reach, so that few of them share a row. Those
/// for which no part is left repeat the work of others.
class Fragments {
public:
  /// With no columns it is a vector, and a thread has the element of each of its rows.
  Fragments(const Block &block, int64_t rowCount, int64_t columnCount);

  /// How many elements of such a matrix a thread holds.
  static int64_t elementsOfThread(int64_t rowCount, int64_t columnCount, int threads);
  /// Whether each of the warps has whole rows.
  static bool hasWholeRows(int64_t rowCount, int64_t columnCount, int threads);

  int count() const { return static_cast<int>(rows.size() * columns.size()); }
  int indexOf(int row, int column) const { return row * static_cast<int>(columns.size()) + column; }

  /// Of the matrix, rounded up to whole squares.
  int height = 0, width = 0;
  /// Where this thread's elements lie, and where its warp's part starts.
  std::vector<Expr> rows, columns;
  Expr firstRow, firstColumn;
  /// Whether this is the one thread to store them. Undefined if no other has them.
  Expr isOwner;
  /// Threads whose indices differ only in these bits have the parts of one row.
  int rowSharers = 0;
};

/// Reals that a thread keeps to itself.
class Registers {
public:
  Registers(Code &code, int count, const Expr &start);

  Expr operator[](int index) const { return load(Halide::Float(32), name, index); }
  void set(Code &code, int index, const Expr &value) const { code.run(store(name, index, value)); }

  int count;

private:
  std::string name;
};

/// For each thread, so many words at the start of shared memory serve `combineAcross`.
inline constexpr int kWordsToCombine = 2;

/// Joins each of `parts` over the threads whose indices differ only in the bits of `sharers`, and
/// gives all of those the same totals.
void combineAcross(Block &block, llvm::MutableArrayRef<Expr> parts, int sharers,
                   llvm::function_ref<Expr(const Expr &, const Expr &)> combine);

} // namespace weft::gpu
