#include "lowering/Gpu/Multiply.h"

namespace weft::gpu {

namespace {

Factor stagedFactor(int64_t side, int64_t terms, bool termsInner, Precision precision) {
  return {termsInner ? Staged::operand(side, terms, precision)
                     : Staged::operand(terms, side, precision),
          termsInner};
}

/// They take the place of the operands.
Staged stagedResults(SharedTile shared) {
  return {.lines = static_cast<int>(shared.rows),
          .length = static_cast<int>(shared.columns),
          .padding = kFragmentPadding};
}

/// A block of results at a time: the threads copy a K block of both operands into shared memory,
/// computing them on the way if they are not stored, and multiply from there. The finished sums go
/// back through shared memory, so that what follows the matmul reads and writes whole rows.
class ProductEmitter {
public:
  ProductEmitter(Block &block, ContractOp contract, const Sink &sink)
      : block(block), code(block.code), contract(contract), sink(sink), product(contract),
        shared(SharedTile::of(contract).value_or(SharedTile())),
        stack(block.tile, product.stack, code), rows(block.tile, product.rows, code),
        columns(block.tile, product.columns, code), terms(block.tile, product.terms, code),
        tall(factorOf(product.tall, shared.rows)), wide(factorOf(product.wide, shared.columns)) {
    wide.matrix.start = tall.matrix.words();
  }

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
  /// It lies as its tensor does, so that threads copy neighbours to neighbours.
  Factor factorOf(mlir::Value factor, int64_t side) const {
    bool termsInner = llvm::is_contained(product.terms, block.tile.vectorDim(dimsOf(factor)));
    return stagedFactor(side, shared.terms, termsInner, block.target.precision);
  }

  void inStretches(const Run &whole, int64_t size, llvm::function_ref<void(const Stretch &)> body) {
    auto length = static_cast<int>(size);
    // A dimension with a capacity has a position in every tile.
    bool isSingle = whole.capacity && *whole.capacity > 0 && *whole.capacity <= length;
    code.loop(isSingle ? Expr(1) : quotientUp(whole.count, length),
              [&](const Expr &step) { body({whole, code.let(times(step, length)), length}); });
  }

  void stage(mlir::Value value, const Factor &factor, const Stretch &side, const Stretch &summed) {
    fill(block, factor.matrix, value, outer, factor.termsInner ? side : summed,
         factor.termsInner ? summed : side);
  }

  void emitBlock(const Stretch &ofRows, const Stretch &ofColumns) {
    Fragments fragments(block, shared.rows, shared.columns);
    Registers sums(code, fragments.count(), 0.0F);
    inStretches(terms, shared.terms, [&](const Stretch &summed) {
      stage(product.tall, tall, ofRows, summed);
      stage(product.wide, wide, ofColumns, summed);
      code.barrier();
      multiplyAdd(block, fragments, sums, tall, wide);
      code.barrier();
    });
    Staged results = stagedResults(shared);
    code.when(fragments.isOwner, [&] {
      for (int index = 0; const Expr &row : fragments.rows)
        for (const Expr &column : fragments.columns)
          code.run(store(kShared, results.indexOf(row, column), results.encode({sums[index++]})));
    });
    code.barrier();
    forCells(block, results.lines, results.length, block.inFlight, [&](llvm::ArrayRef<Cell> cells) {
      std::vector<Site> sites;
      for (const Cell &cell : cells) {
        Site &site = sites.emplace_back(outer.derive(), cell.inside);
        site.inside = both(site.inside, ofRows.place(cell.line, site.position, code));
        site.inside = both(site.inside, ofColumns.place(cell.place, site.position, code));
        site.position.known[contract] =
            code.let(Halide::reinterpret<float>(results.at(cell.line, cell.place)));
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
  Factor tall, wide;
  Position outer;
};

} // namespace

int sharedWordsOf(SharedTile shared, Precision precision) {
  auto wordsOf = [&](int64_t side) {
    return std::max(stagedFactor(side, shared.terms, true, precision).matrix.words(),
                    stagedFactor(side, shared.terms, false, precision).matrix.words());
  };
  return std::max(wordsOf(shared.rows) + wordsOf(shared.columns), stagedResults(shared).words());
}

void emitProduct(Block &block, ContractOp contract, const Sink &sink) {
  ProductEmitter(block, contract, sink).run();
}

} // namespace weft::gpu
