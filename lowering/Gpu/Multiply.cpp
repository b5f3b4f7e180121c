#include "lowering/Gpu/Multiply.h"

#include "lowering/Gpu/Ptx.h"

namespace weft::gpu {

namespace {

using ptx::Fragment;

/// One instruction of the tensor cores takes so many words along K.
constexpr int kStepWords = 8;
/// Of the K elements of one step of a thread's loop.
constexpr int kUnrolledTerms = 4;

Expr realAt(const Factor &factor, const Expr &side, const Expr &term) {
  return Halide::reinterpret<float>(factor.termsInner ? factor.matrix.at(side, term)
                                                      : factor.matrix.at(term, side));
}

void addByThread(Block &block, const Fragments &fragments, const Registers &sums, const Factor &lhs,
                 const Factor &rhs) {
  Code &code = block.code;
  int together = std::min(kUnrolledTerms, block.inFlight);
  code.loop(lhs.terms() / together, [&](const Expr &step) {
    for (int term = 0; term < together; ++term) {
      auto fetch = [&](const Factor &factor, llvm::ArrayRef<Expr> sides) {
        return llvm::map_to_vector(sides, [&](const Expr &side) {
          return code.let(realAt(factor, side, step * together + term));
        });
      };
      auto ofRows = fetch(lhs, fragments.rows);
      auto ofColumns = fetch(rhs, fragments.columns);
      for (int row = 0; row < std::ssize(ofRows); ++row)
        for (int column = 0; column < std::ssize(ofColumns); ++column) {
          int index = fragments.indexOf(row, column);
          sums.set(code, index, sums[index] + ofRows[row] * ofColumns[column]);
        }
    }
  });
}

/// Reads operands for the tensor cores, 16 rows or columns by one step of K elements at a time. A
/// thread gets a word for its row in the first square and one in the second, from the first half of
/// the K elements, and then two such from the second half.
class WarpLoader {
public:
  WarpLoader(Block &block, const Factor &lhs, const Factor &rhs)
      : code(block.code), lane(code.let(remainder(block.all.index, int{kWarpThreads}))),
        isBf16(block.target.precision == Precision::Bf16),
        loadsMatrices(isBf16 || (lhs.held.empty() && lhs.termsInner && rhs.termsInner)) {}

  int termsOfStep() const { return isBf16 ? 2 * kStepWords : kStepWords; }

  Fragment fromShared(const Factor &factor, const Expr &side, int term) const {
    if (!loadsMatrices)
      return inTf32([&](int square, int half) {
        return realAt(factor, side + quotient(lane, kQuad) + square * kSquare,
                      term + remainder(lane, kQuad) * 2 + half);
      });
    Expr row = remainder(lane, kSquare), square = remainder(quotient(lane, kSquare), 2);
    Expr half = quotient(lane, 2 * kSquare);
    const Staged &matrix = factor.matrix;
    Expr start = factor.termsInner ? matrix.indexOf(side + square * kSquare + row,
                                                    term / matrix.perWord + half * ptx::kCopyWords)
                                   : matrix.indexOf(term + half * kSquare + row,
                                                    quotient(side, 2) + square * ptx::kCopyWords);
    Fragment words = ptx::loadMatrices(code, start, !factor.termsInner);
    return isBf16 ? words : inTf32([&](int square, int half) {
      return Halide::reinterpret<float>(words[2 * half + square]);
    });
  }

  /// `row` counts the thread's own rows.
  Fragment fromRegisters(const Factor &factor, int row, int term) const {
    int columns = factor.terms() / kQuad;
    auto at = [&](int square, int column) {
      return factor.held[(row + square) * columns + term / kQuad + column];
    };
    if (!isBf16)
      return inTf32(at);
    Fragment words;
    for (int index = 0; index < std::ssize(words); ++index)
      words[index] = code.let(
          ptx::roundToWord({at(index % 2, index / 2 * 2), at(index % 2, index / 2 * 2 + 1)}));
    return words;
  }

private:
  Fragment inTf32(llvm::function_ref<Expr(int square, int half)> element) const {
    Fragment words;
    for (int index = 0; index < std::ssize(words); ++index)
      words[index] = code.let(ptx::roundToWord({element(index % 2, index / 2)}));
    return words;
  }

  Code &code;
  Expr lane;
  bool isBf16;
  /// `ldmatrix` cannot transpose words. Without it a thread takes two neighbouring K elements, as
  /// it has them in registers. Any order of the K elements will do if both operands share it.
  bool loadsMatrices;
};

void addByWarp(Block &block, const Fragments &fragments, const Registers &sums, const Factor &lhs,
               const Factor &rhs) {
  Code &code = block.code;
  WarpLoader loader(block, lhs, rhs);
  auto addSquares = [&](int row, int column, const Fragment &left,
                        const std::array<Expr, 2> &right) {
    auto indexOf = [&](int index) {
      return fragments.indexOf(row + index / 2, column + index % 2);
    };
    Fragment own;
    for (int index = 0; index < std::ssize(own); ++index)
      own[index] = sums[indexOf(index)];
    own = ptx::multiplyAdd(code, block.target.precision, left, right, own);
    for (int index = 0; index < std::ssize(own); ++index)
      sums.set(code, indexOf(index), own[index]);
  };
  for (int term = 0; term < lhs.terms(); term += loader.termsOfStep()) {
    std::vector<Fragment> ofRows;
    for (int row = 0; row < std::ssize(fragments.rows); row += 2)
      ofRows.push_back(lhs.held.empty()
                           ? loader.fromShared(lhs, fragments.firstRow + row * kSquare, term)
                           : loader.fromRegisters(lhs, row, term));
    for (int column = 0; column < std::ssize(fragments.columns); column += 4) {
      Fragment right = loader.fromShared(rhs, fragments.firstColumn + column * kQuad, term);
      for (int row = 0; const Fragment &left : ofRows) {
        addSquares(row, column, left, {right[0], right[2]});
        addSquares(row, column + 2, left, {right[1], right[3]});
        row += 2;
      }
    }
  }
}

} // namespace

void multiplyAdd(Block &block, const Fragments &fragments, const Registers &sums, const Factor &lhs,
                 const Factor &rhs) {
  if (block.target.precision == Precision::F32)
    addByThread(block, fragments, sums, lhs, rhs);
  else
    addByWarp(block, fragments, sums, lhs, rhs);
}

} // namespace weft::gpu
