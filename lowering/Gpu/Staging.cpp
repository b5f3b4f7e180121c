#include "lowering/Gpu/Staging.h"

#include "lowering/Gpu/Ptx.h"

namespace weft::gpu {

Staged Staged::operand(int64_t lines, int64_t length, Precision precision) {
  return {.lines = static_cast<int>(llvm::alignTo(lines, kFragmentSide)),
          .length = static_cast<int>(llvm::alignTo(length, kFragmentSide)),
          .perWord = precision == Precision::Bf16 ? 2 : 1,
          .padding = ptx::kCopyWords};
}

Expr Staged::encode(llvm::ArrayRef<Expr> elements) const {
  return perWord == 1 ? Halide::reinterpret<int32_t>(elements.front()) : ptx::roundToWord(elements);
}

void forCells(Block &block, int lines, int places, int together,
              llvm::function_ref<void(llvm::ArrayRef<Cell>)> body) {
  Code &code = block.code;
  const Team &all = block.all;
  int steps = static_cast<int>(llvm::divideCeilSigned(lines * places, all.size));
  together = std::min(together, steps);
  while (steps % together != 0)
    --together;
  code.loop(steps / together, [&](const Expr &batch) {
    std::vector<Cell> cells;
    for (int index = 0; index < together; ++index) {
      Expr step = Halide::Internal::simplify(batch * together + index);
      Expr line, place;
      // Then a thread's addresses differ by constants.
      if (all.size % places == 0) {
        line = quotient(all.index, places) + times(step, all.size / places);
        place = remainder(all.index, places);
      } else {
        Expr cell = code.let(all.index + times(step, all.size));
        line = quotient(cell, places);
        place = remainder(cell, places);
      }
      Cell &cell = cells.emplace_back(code.let(line), code.let(place));
      if (steps * all.size != lines * places) {
        cell.inside = cell.line < lines;
        cell.line = code.let(Halide::min(cell.line, lines - 1));
      }
    }
    body(cells);
  });
}

Expr Stretch::place(const Expr &index, Position &position, Code &code) const {
  auto [held, inside] = confine(first + index, run.count, length, code);
  run.place(held, position, code);
  return inside;
}

void fill(Block &block, const Staged &matrix, mlir::Value value, const Position &outer,
          const Stretch &lines, const Stretch &along) {
  Code &code = block.code;
  auto wordAt = [&](const Cell &cell) {
    Position ofLine = outer.derive();
    Expr hasLine = lines.place(cell.line, ofLine, code);
    std::vector<Expr> elements;
    for (int index = 0; index < matrix.perWord; ++index) {
      Position position = ofLine.derive();
      Expr inside = both(hasLine, along.place(cell.place * matrix.perWord + index, position, code));
      elements.push_back(zeroUnless(inside, code.let(block.elements.at(value, position))));
    }
    return code.let(matrix.encode(elements));
  };
  forCells(
      block, matrix.lines, matrix.wordsOfLine(), block.inFlight, [&](llvm::ArrayRef<Cell> cells) {
        auto words = llvm::map_to_vector(cells, wordAt);
        for (auto [cell, word] : llvm::zip_equal(cells, words))
          code.when(cell.inside,
                    [&] { code.run(store(kShared, matrix.indexOf(cell.line, cell.place), word)); });
      });
}

void startCopies(Block &block, const Staged &matrix, const View &source, const Position &outer,
                 const Stretch &lines, int length) {
  Code &code = block.code;
  int ofCopy = ptx::kCopyWords * matrix.perWord, elementBytes = source.stored.bytes();
  forCells(
      block, matrix.lines, matrix.length / ofCopy, block.inFlight, [&](llvm::ArrayRef<Cell> cells) {
        for (const Cell &cell : cells) {
          Position position = outer.derive();
          Expr hasLine = lines.place(cell.line, position, code);
          Expr first = cell.place * ofCopy, elements = ofCopy;
          if (length != matrix.length) {
            elements = Halide::max(Halide::min(length - first, ofCopy), 0);
            first = Halide::select(first < length, first, 0);
          }
          if (hasLine.defined())
            elements = Halide::select(hasLine, elements, 0);
          Expr offset = Halide::cast<int64_t>(code.let(source.offset(position) + first));
          code.when(cell.inside, [&] {
            ptx::startCopy(code, matrix.indexOf(cell.line, cell.place * ptx::kCopyWords),
                           source.buffer, offset * elementBytes, times(elements, elementBytes));
          });
        }
      });
}

} // namespace weft::gpu
