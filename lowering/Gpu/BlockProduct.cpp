#include "lowering/Gpu/Multiply.h"
#include "lowering/Gpu/Ptx.h"

namespace weft::gpu {

namespace {

int termsPerWord(Precision precision) { return precision == Precision::Bf16 ? 2 : 1; }

Staged stagedOperand(int start, int64_t rows, int64_t terms, bool termsInner, Precision precision) {
  int padding = termsInner ? 4 : 8;
  return {.start = start,
          .rows = static_cast<int>(rows),
          .words = static_cast<int>(terms) / termsPerWord(precision),
          .termsInner = termsInner,
          .padding = precision == Precision::F32 ? 1 : padding};
}

/// They take the place of the operands.
Staged stagedResults(SharedTile shared) {
  return {.rows = static_cast<int>(shared.rows),
          .words = static_cast<int>(shared.columns),
          .termsInner = true,
          .padding = 8};
}

/// The positions of a run that one block of the product covers.
struct Stretch {
  const Run &run;
  Expr first;
  int length = 0;

  /// Returns whether the `index`th is inside the run.
  Expr place(const Expr &index, Position &position, Code &code) const {
    auto [held, inside] = confine(first + index, run.count, length, code);
    run.place(held, position, code);
    return inside;
  }
};

/// A block of results at a time: the threads copy a stretch of both operands into shared memory,
/// computing them on the way if they are not stored, and multiply from there. The finished sums go
/// back through shared memory, so that what follows the product reads and writes whole rows.
class ProductEmitter {
public:
  ProductEmitter(Block &block, ContractOp contract, const Sink &sink)
      : block(block), code(block.code), contract(contract), sink(sink), product(contract),
        shared(SharedTile::of(contract).value_or(SharedTile())),
        stack(block.tile, product.stack, code), rows(block.tile, product.rows, code),
        columns(block.tile, product.columns, code), terms(block.tile, product.terms, code),
        tall(stagedOperand(0, shared.rows, shared.terms, hasTermsInner(product.tall),
                           block.target.precision)),
        wide(stagedOperand(tall.end(), shared.columns, shared.terms, hasTermsInner(product.wide),
                           block.target.precision)) {}

  void run() {
    code.loop(stack.count, [&](const Expr &index) {
      stack.place(index, outer, code);
      inStretches(rows, shared.rows, [&](const Stretch &ofRows) {
        inStretches(columns, shared.columns,
                    [&](const Stretch &ofColumns) { emitBlock(ofRows, ofColumns); });
      });
    });
  }

private:
  using Cell = std::pair<Expr, Expr>;

  bool hasTermsInner(mlir::Value factor) const {
    return llvm::is_contained(product.terms, block.tile.vectorDim(dimsOf(factor)));
  }

  void inStretches(const Run &whole, int64_t size, llvm::function_ref<void(const Stretch &)> body) {
    auto length = static_cast<int>(size);
    // A dimension with a capacity has a position in every tile.
    bool isSingle = whole.capacity && *whole.capacity > 0 && *whole.capacity <= length;
    code.loop(isSingle ? Expr(1) : quotientUp(whole.count, length),
              [&](const Expr &step) { body({whole, code.let(times(step, length)), length}); });
  }

  /// Deals the rows and words of `matrix` to the threads, in the order in which they lie.
  void forCells(const Staged &matrix, llvm::function_ref<void(llvm::ArrayRef<Cell>)> body) {
    int inner = matrix.termsInner ? matrix.words : matrix.rows;
    int across = std::min(inner, block.all.size);
    int cells = matrix.rows * matrix.words / block.all.size;
    int together = std::min(cells, block.inFlight);
    Expr along = code.let(remainder(block.all.index, across));
    Expr line = code.let(quotient(block.all.index, across));
    code.loop(cells / together, [&](const Expr &step) {
      std::vector<Cell> batch;
      for (int index = 0; index < together; ++index) {
        Expr cell = Halide::Internal::simplify(step * together + index);
        Cell &added = batch.emplace_back(
            code.let(line + times(quotient(cell, inner / across), block.all.size / across)),
            code.let(along + times(remainder(cell, inner / across), across)));
        if (!matrix.termsInner)
          std::swap(added.first, added.second);
      }
      body(batch);
    });
  }

  Expr wordOf(mlir::Value factor, const Stretch &side, const Stretch &summed, const Cell &cell) {
    Precision precision = block.target.precision;
    Position ofRow = outer.derive();
    side.place(cell.first, ofRow, code);
    std::vector<Expr> values;
    for (int term = 0; term < termsPerWord(precision); ++term) {
      Position position = ofRow.derive();
      Expr inside = summed.place(cell.second * termsPerWord(precision) + term, position, code);
      Expr value = code.let(block.elements.at(factor, position));
      values.push_back(inside.defined() ? Halide::select(inside, value, 0.0F) : value);
    }
    return precision == Precision::F32 ? Halide::reinterpret<int32_t>(values.front())
                                       : ptx::roundToWord(values);
  }

  void stage(mlir::Value factor, const Staged &matrix, const Stretch &side, const Stretch &summed) {
    forCells(matrix, [&](llvm::ArrayRef<Cell> cells) {
      auto words = llvm::map_to_vector(
          cells, [&](const Cell &cell) { return code.let(wordOf(factor, side, summed, cell)); });
      for (auto [cell, word] : llvm::zip_equal(cells, words))
        code.run(store(kShared, matrix.indexOf(cell.first, cell.second), word));
    });
  }

  void emitBlock(const Stretch &ofRows, const Stretch &ofColumns) {
    Sums sums(block, shared);
    inStretches(terms, shared.terms, [&](const Stretch &summed) {
      stage(product.tall, tall, ofRows, summed);
      stage(product.wide, wide, ofColumns, summed);
      code.barrier();
      sums.add(tall, wide);
      code.barrier();
    });
    Staged results = stagedResults(shared);
    sums.storeInto(results);
    code.barrier();
    forCells(results, [&](llvm::ArrayRef<Cell> cells) {
      std::vector<Site> sites;
      for (const auto &[row, column] : cells) {
        Site &site = sites.emplace_back(outer.derive());
        site.inside = ofRows.place(row, site.position, code);
        site.inside = both(site.inside, ofColumns.place(column, site.position, code));
        site.position.known[contract] =
            code.let(Halide::reinterpret<float>(results.at(row, column)));
      }
      sink.write(block, sites);
    });
    code.barrier();
  }

  Block &block;
  Code &code;
  ContractOp contract;
  const Sink &sink;
  MatrixProduct product;
  SharedTile shared;
  Run stack, rows, columns, terms;
  Staged tall, wide;
  Position outer;
};

} // namespace

int sharedWordsOf(SharedTile shared, Precision precision) {
  auto wordsOf = [&](int64_t rows) {
    return std::max(stagedOperand(0, rows, shared.terms, true, precision).end(),
                    stagedOperand(0, rows, shared.terms, false, precision).end());
  };
  return std::max(wordsOf(shared.rows) + wordsOf(shared.columns), stagedResults(shared).end());
}

void emitProduct(Block &block, ContractOp contract, const Sink &sink) {
  ProductEmitter(block, contract, sink).run();
}

} // namespace weft::gpu
