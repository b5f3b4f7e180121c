#include "lowering/Gpu/Multiply.h"

#include "lowering/Gpu/Ptx.h"

namespace weft::gpu {

namespace {

/// What one instruction of the tensor cores multiplies. A warp's threads stand in 8 rows of 4.
constexpr int kWarpRows = 16, kWarpColumns = 8, kWarpWords = 8, kQuad = 4;
/// Of the terms of one step of a thread's loop.
constexpr int kUnrolledTerms = 4;

/// How many of `count` workers stand across a block, so that each has a piece that is near square.
int workersAcross(int count, int rows, int columns, int fewestRows) {
  int across = 1;
  for (; count > 1; count /= 2) {
    if (rows >= columns && rows > fewestRows) {
      rows /= 2;
    } else {
      columns /= 2;
      across *= 2;
    }
  }
  return across;
}

} // namespace

Expr Staged::indexOf(const Expr &row, const Expr &word) const {
  return start + (termsInner ? row * (words + padding) + word : word * (rows + padding) + row);
}

Sums::Sums(Block &block, SharedTile shared) : block(block) {
  Code &code = block.code;
  auto height = static_cast<int>(shared.rows);
  auto width = static_cast<int>(shared.columns);
  const Team &all = block.all;
  if (block.target.precision == Precision::F32) {
    int across = workersAcross(all.size, height, width, 1);
    for (int row = 0; row < height; row += all.size / across)
      rows.push_back(code.let(quotient(all.index, across) + row));
    for (int column = 0; column < width; column += across)
      columns.push_back(code.let(remainder(all.index, across) + column));
  } else {
    int warps = all.size / int{kWarpThreads};
    int across = workersAcross(warps, height, width, kWarpRows);
    Expr warp = quotient(all.index, int{kWarpThreads});
    Expr quad = quotient(remainder(all.index, int{kWarpThreads}), kQuad);
    height /= warps / across;
    width /= across;
    firstColumn = code.let(remainder(warp, across) * width);
    for (int row = 0; row < height; row += kWarpRows / 2)
      rows.push_back(code.let(quotient(warp, across) * height + quad + row));
    for (int column = 0; column < width; column += kWarpColumns)
      for (int second : {0, 1})
        columns.push_back(
            code.let(firstColumn + remainder(all.index, kQuad) * 2 + (column + second)));
  }
  int count = static_cast<int>(rows.size() * columns.size());
  registers = code.registers(Halide::Float(32), count);
  for (int index = 0; index < count; ++index)
    code.run(store(registers, index, 0.0F));
}

Expr Sums::sum(int row, int column) const {
  return load(Halide::Float(32), registers, row * static_cast<int>(columns.size()) + column);
}

void Sums::setSum(int row, int column, const Expr &value) const {
  block.code.run(store(registers, row * static_cast<int>(columns.size()) + column, value));
}

void Sums::add(const Staged &tall, const Staged &wide) const {
  if (block.target.precision == Precision::F32)
    addByThread(tall, wide);
  else
    addByWarp(tall, wide);
}

void Sums::addByThread(const Staged &tall, const Staged &wide) const {
  Code &code = block.code;
  int together = std::min(kUnrolledTerms, block.inFlight);
  code.loop(tall.words / together, [&](const Expr &step) {
    for (int term = 0; term < together; ++term) {
      auto fetch = [&](const Staged &operand, llvm::ArrayRef<Expr> places) {
        return llvm::map_to_vector(places, [&](const Expr &place) {
          return code.let(Halide::reinterpret<float>(operand.at(place, step * together + term)));
        });
      };
      auto ofRows = fetch(tall, rows);
      auto ofColumns = fetch(wide, columns);
      for (int row = 0; row < std::ssize(rows); ++row)
        for (int column = 0; column < std::ssize(columns); ++column)
          setSum(row, column, sum(row, column) + ofRows[row] * ofColumns[column]);
    }
  });
}

void Sums::addByWarp(const Staged &tall, const Staged &wide) const {
  Code &code = block.code;
  Expr quad = code.let(quotient(remainder(block.all.index, int{kWarpThreads}), kQuad));
  for (int first = 0; first < tall.words; first += kWarpWords) {
    Expr low = code.let(remainder(block.all.index, kQuad) + first);
    Expr high = low + kQuad;
    std::vector<std::array<Expr, 2>> ofColumns;
    for (int column = 0; column < std::ssize(columns); column += 2) {
      Expr place = firstColumn + quad + column / 2 * kWarpColumns;
      ofColumns.push_back({code.let(wide.at(place, low)), code.let(wide.at(place, high))});
    }
    for (int row = 0; row < std::ssize(rows); row += 2) {
      std::array<Expr, 4> ofRows = {
          code.let(tall.at(rows[row], low)), code.let(tall.at(rows[row + 1], low)),
          code.let(tall.at(rows[row], high)), code.let(tall.at(rows[row + 1], high))};
      for (int column = 0; column < std::ssize(columns); column += 2) {
        std::array<Expr, 4> sums;
        for (int index = 0; index < 4; ++index)
          sums[index] = sum(row + index / 2, column + index % 2);
        sums = ptx::multiplyAdd(code, block.target.precision, ofRows, ofColumns[column / 2], sums);
        for (int index = 0; index < 4; ++index)
          setSum(row + index / 2, column + index % 2, sums[index]);
      }
    }
  }
}

void Sums::storeInto(const Staged &results) const {
  for (int row = 0; row < std::ssize(rows); ++row)
    for (int column = 0; column < std::ssize(columns); ++column)
      block.code.run(store(kShared, results.indexOf(rows[row], columns[column]),
                           Halide::reinterpret<int32_t>(sum(row, column))));
}

} // namespace weft::gpu
