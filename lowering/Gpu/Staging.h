#pragma once

#include "lowering/Gpu/Block.h"

namespace weft::gpu {

/// A matrix in shared memory: lines of f32, or of bf16 in pairs.
struct Staged {
  /// An operand of a matmul, with both sides rounded up for the tensor cores.
  static Staged operand(int64_t lines, int64_t length, Precision precision);

  int wordsOfLine() const { return length / perWord; }
  int words() const { return lines * (wordsOfLine() + padding); }
  Expr indexOf(const Expr &line, const Expr &word) const {
    return start + line * (wordsOfLine() + padding) + word;
  }
  Expr at(const Expr &line, const Expr &word) const {
    return load(Halide::Int(32), kShared, indexOf(line, word));
  }
  /// `perWord` elements as they lie.
  Expr encode(llvm::ArrayRef<Expr> elements) const;

  Expr start = 0;
  int lines = 0, length = 0, perWord = 1;
  /// Moves the lines that a warp reads together into different banks.
  int padding = 0;
};

/// A place in a grid that a block's threads share. `inside` is undefined if it always is.
struct Cell {
  Expr line, place, inside;
};

/// Deals the cells of a grid to the threads, neighbours to neighbours, up to `together` in a call.
void forCells(Block &block, int lines, int places, int together,
              llvm::function_ref<void(llvm::ArrayRef<Cell>)> body);

/// Some positions of a run, from `first` on, along one side of a matrix.
struct Stretch {
  /// Returns whether the `index`th is inside the run, and places the nearest that is.
  Expr place(const Expr &index, Position &position, Code &code) const;

  const Run &run;
  Expr first;
  int length = 0;
};

/// Computes `value` into `matrix`, with zeros beyond the ends of the runs.
void fill(Block &block, const Staged &matrix, mlir::Value value, const Position &outer,
          const Stretch &lines, const Stretch &along);

/// Starts to copy a matrix that `source` holds as `matrix` does, with `length` aligned elements in
/// each line, and fills the rest with zeros.
void startCopies(Block &block, const Staged &matrix, const View &source, const Position &outer,
                 const Stretch &lines, int length);

} // namespace weft::gpu
