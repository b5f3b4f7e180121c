#include "lowering/Halide/Transposes.h"

#include <bit>
#include <span>

namespace weft::halide {

namespace {

using namespace Halide::Internal;
using Halide::Expr;
using Halide::Internal::Block;

const Ramp *stridedIndex(const Stmt &statement) {
  const auto *store = statement.as<Store>();
  const Ramp *index = store && is_const_one(store->predicate) ? store->index.as<Ramp>() : nullptr;
  return index && index->base.type().is_scalar() && index->lanes > 1 &&
                 std::has_single_bit(static_cast<unsigned>(index->lanes)) &&
                 as_const_int(index->stride).value_or(0) >= index->lanes
             ? index
             : nullptr;
}

/// How many of the first statements store the columns of a square block, or 0 if they do not.
size_t countColumns(std::span<const Stmt> statements) {
  const Ramp *first = stridedIndex(statements.front());
  if (!first || std::ssize(statements) < first->lanes)
    return 0;
  for (int column = 1; column < first->lanes; ++column) {
    const Ramp *index = stridedIndex(statements[column]);
    if (!index || statements[column].as<Store>()->name != statements.front().as<Store>()->name ||
        index->lanes != first->lanes || !equal(index->stride, first->stride) ||
        !can_prove(index->base == first->base + column))
      return 0;
  }
  return first->lanes;
}

/// Vector `row` after blocks of `side` lanes are swapped across the diagonal. That is one or two
/// instructions on any CPU.
Expr swapBlocks(const std::vector<Expr> &vectors, int row, int side) {
  auto lanes = static_cast<int>(vectors.size());
  std::vector<int> picks(lanes);
  for (int lane = 0; lane < lanes; ++lane)
    picks[lane] = (lane & side ? lanes : 0) + (lane & ~side) + (row & side);
  return Shuffle::make({vectors[row & ~side], vectors[row | side]}, picks);
}

/// Every value is computed before any is stored, as `LoopNest::store` has it.
Stmt storeAsRows(std::span<const Stmt> columns) {
  std::vector<std::pair<std::string, Expr>> lets;
  auto named = [&](const Expr &value) {
    return Variable::make(value.type(), lets.emplace_back(unique_name('t'), value).first);
  };
  auto lanes = static_cast<int>(columns.size());
  std::vector<Expr> vectors;
  for (const Stmt &column : columns)
    vectors.push_back(named(column.as<Store>()->value));
  for (int side = lanes / 2; side > 0; side /= 2) {
    std::vector<Expr> before = vectors;
    for (int row = 0; row < lanes; ++row)
      vectors[row] = named(swapBlocks(before, row, side));
  }

  const auto *first = columns.front().as<Store>();
  const auto *index = first->index.as<Ramp>();
  std::vector<Stmt> rows(lanes);
  for (int row = 0; row < lanes; ++row)
    rows[row] = Store::make(first->name, vectors[row],
                            Ramp::make(index->base + index->stride * row, 1, lanes), first->param,
                            first->predicate, ModulusRemainder());
  Stmt result = Block::make(rows);
  for (; !lets.empty(); lets.pop_back())
    result = LetStmt::make(lets.back().first, lets.back().second, result);
  return result;
}

class Transposer : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const Block *block) override {
    std::vector<Stmt> statements, rewritten;
    Stmt rest = block;
    for (; (block = rest.as<Block>()) != nullptr; rest = Stmt(block->rest))
      statements.push_back(block->first);
    statements.push_back(rest);
    for (std::span<const Stmt> left = statements; !left.empty();) {
      size_t columns = countColumns(left);
      rewritten.push_back(columns > 0 ? storeAsRows(left.first(columns)) : mutate(left.front()));
      left = left.subspan(std::max<size_t>(columns, 1));
    }
    return Block::make(rewritten);
  }
};

} // namespace

void transposeInRegisters(Halide::Pipeline &pipeline) {
  pipeline.add_custom_lowering_pass(new Transposer);
}

} // namespace weft::halide
