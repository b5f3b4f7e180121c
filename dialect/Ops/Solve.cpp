#include "dialect/IR/Checks.h"
#include "dialect/IR/Loops.h"
#include "dialect/IR/SourceNames.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Interfaces/Reference.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <span>

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

namespace {

LogicalResult verifySquare(Operation *op, Value matrix, DimAttr row, DimAttr column) {
  if (row == column || row.getSize() != column.getSize() ||
      (!row.isStatic() && row.getBaseName() != column.getBaseName()))
    return op->emitOpError() << "expected two dimensions of one size, found " << spell(row)
                             << " and " << spell(column);
  return hasAll(op, "the matrix", dimsOf(matrix), {row, column});
}

/// A matrix with one more column, for the reference interpreter.
class Augmented {
public:
  /// `first` is the offset of the first element.
  Augmented(const View &matrix, int64_t first, DimAttr row, DimAttr column, int64_t size)
      : rows(size, Elements(size + 1)) {
    for (int64_t i : llvm::seq(size))
      for (int64_t j : llvm::seq(size))
        rows[i][j] = matrix[first + i * matrix.strides.at(row) + j * matrix.strides.at(column)];
  }

  /// Makes the matrix upper triangular, and returns the logarithm of its determinant.
  double eliminate() {
    double logarithm = 0;
    bool isNegative = false;
    for (size_t k = 0; k < rows.size(); ++k) {
      auto largest = std::ranges::max_element(std::span(rows).subspan(k), {}, [&](const auto &row) {
        return std::isnan(row[k]) ? HUGE_VAL : std::abs(row[k]);
      });
      isNegative ^= (&*largest != &rows[k]) != ((*largest)[k] < 0);
      std::swap(rows[k], *largest);
      logarithm += std::log(std::abs(rows[k][k]));
      for (Elements &row : std::span(rows).subspan(k + 1))
        for (size_t j = rows.size(); j > k && rows[k][k] != 0; --j)
          row[j] -= row[k] / rows[k][k] * rows[k][j];
    }
    return isNegative && logarithm != -HUGE_VAL ? NAN : logarithm;
  }

  /// Afterwards the last column is the solution.
  void substituteBack() {
    for (size_t k = rows.size(); k-- > 0;) {
      rows[k].back() /= rows[k][k];
      for (Elements &row : std::span(rows).first(k))
        row.back() -= row[k] * rows[k].back();
    }
  }

  std::vector<Elements> rows;
};

/// A loop of Gauss-Jordan elimination, with a step for each column. Rows are not swapped: each step
/// takes its pivot from those that have not had one.
class Elimination {
public:
  /// `sides` may be null.
  Elimination(TensorBuilder &t, Value matrix, Value sides, DimAttr row, DimAttr column)
      : t(t), row(row), others(subtract(dimsOf(matrix), {row, column})) {
    Value positions = t.iota(column);
    others = unite(dimsOf(positions).drop_back(), others);
    SmallVector<Value> inits = {t.constant(t.getBuilder().getBoolAttr(true), unite(others, row)),
                                matrix};
    if (sides)
      inits.push_back(t.broadcast(sides, defaultLayout(unite(dimsOf(sides), others))));
    loop = buildLoop(t.getBuilder(), matrix.getLoc(), positions, inits, /*reverse=*/false);
    isFree = loop.getCarries()[0];
    entries = t.gather(loop.getCarries()[1], column, loop.getPosition(), unite(others, row), false);
    choosePivot();
    nexts.push_back(
        t.map(dimsOf(isFree), {isFree, t.iota(row), pivotRow}, [](ScalarBuilder s, ValueRange x) {
          return s.both(x[0], s.create<arith::CmpIOp>(arith::CmpIPredicate::ne, x[1], x[2]));
        }));
    for (Value carry : loop.getCarries().drop_front())
      nexts.push_back(eliminateIn(carry, /*mayBeSingular=*/nexts.size() == 1));
  }

  EndLoopOp close(ValueRange stacked, DimAttr step) {
    return buildEndLoop(t.getBuilder(), loop, nexts, llvm::map_to_vector(stacked, [&](Value value) {
                          return Stacked{value, step};
                        }));
  }

  /// An odd number if this step turns the sign of the determinant.
  Value countTurns() {
    Value passed = t.map({isFree, t.iota(row), pivotRow}, [](ScalarBuilder s, ValueRange x) {
      return s.select(s.both(x[0], s.less(x[1], x[2])), s.integer(1), s.integer(0));
    });
    return t.map({t.sum(passed, others), pivot}, [](ScalarBuilder s, ValueRange x) {
      return s.select(s.less(x[1], s.real(0)), s.add(x[0], s.integer(1)), x[0]);
    });
  }

  Value pivotRow, pivot;

private:
  void choosePivot() {
    Value merit = t.map(dimsOf(entries), {isFree, entries}, [](ScalarBuilder s, ValueRange x) {
      // A NaN is taken first, and so reaches the result.
      Value size = s.select(s.equal(x[1], x[1]), s.create<math::AbsFOp>(x[1]), s.real(INFINITY));
      return s.select(x[0], size, s.real(-1));
    });
    Value candidates =
        t.map(dimsOf(merit), {merit, t.reduce(Reduction::Max, merit, others), t.iota(row)},
              [](ScalarBuilder s, ValueRange x) {
                return s.select(s.equal(x[0], x[1]), x[2], s.integer(0));
              });
    pivotRow = t.reduce(Reduction::Max, candidates, others);
    pivot = t.gather(entries, row, pivotRow, others, /*orZero=*/false);
  }

  Value eliminateIn(Value carry, bool mayBeSingular) {
    Value chosen = t.gather(carry, row, pivotRow, subtract(dimsOf(carry), row), /*orZero=*/false);
    Value scaled = t.map(dimsOf(chosen), {chosen, pivot}, [&](ScalarBuilder s, ValueRange x) {
      Value quotient = s.div(x[0], x[1]);
      return mayBeSingular ? s.select(s.equal(x[1], s.real(0)), x[1], quotient) : quotient;
    });
    return t.map(dimsOf(carry), {carry, entries, scaled, t.iota(row), pivotRow},
                 [](ScalarBuilder s, ValueRange x) {
                   return s.select(s.equal(x[3], x[4]), x[2], s.sub(x[0], s.mul(x[1], x[2])));
                 });
  }

  TensorBuilder &t;
  DimAttr row;
  Dims others;
  LoopOp loop;
  Value isFree, entries;
  SmallVector<Value> nexts;
};

Value buildSolve(TensorBuilder &t, Value matrix, Value sides, DimAttr row, DimAttr column) {
  Dims dims =
      defaultLayout(unite(replaceDim(dimsOf(sides), row, column), subtract(dimsOf(matrix), row)));
  return t.create<SolveOp>(typeOf(sides).withDims(dims), matrix, sides, row, column);
}

} // namespace

LogicalResult SolveOp::verify() {
  if (failed(verifySquare(*this, getMatrix(), getRow(), getColumn())) ||
      failed(hasAll(*this, "the sides", dimsOf(getSides()), getRow())))
    return failure();
  if (typeOf(getSides()).has(getColumn()))
    return emitOpError() << "expected sides without " << spell(getColumn());
  return hasExactly(*this, "the result", dimsOf(*this), subtract(allDims(getOperands()), getRow()));
}

void SolveOp::evaluate(const Evaluation &e) {
  View matrix = e.view(getMatrix()), sides = e.view(getSides()), result = e.view(getResult());
  Dims square{getRow(), getColumn()};
  e.forEachElement(
      {result.without(square), matrix.without(square), sides.without(square)}, [&](Offsets at) {
        Augmented system(matrix, at[1], getRow(), getColumn(), e.example.size(getRow()));
        for (int64_t i = 0; Elements &row : system.rows)
          row.back() = sides[at[2] + i++ * sides.strides.at(getRow())];
        system.eliminate();
        system.substituteBack();
        for (int64_t j = 0; const Elements &row : system.rows)
          result[at[0] + j++ * result.strides.at(getColumn())] = row.back();
      });
}

Value SolveOp::buildGradient(TensorBuilder &t, unsigned operand, const Cotangent &result,
                             const BackwardPass & /*pass*/) {
  Value bySides = buildSolve(t, getMatrix(), result.gradient, getColumn(), getRow());
  if (operand == 1)
    return t.sum(bySides, dimsOf(getSides()));
  Value negated = t.map(bySides, [](ScalarBuilder s, ValueRange x) { return s.neg(x[0]); });
  return t.contract({negated, getResult()}, dimsOf(getMatrix()));
}

SmallVector<Value> SolveOp::expand(TensorBuilder &t) {
  Elimination elimination(t, getMatrix(), getSides(), getRow(), getColumn());
  EndLoopOp end = elimination.close(elimination.pivotRow, getColumn());
  return {t.gather(end.getFinals().back(), getRow(), end.getStacks().front(), dimsOf(*this),
                   /*orZero=*/false)};
}

LogicalResult LogDetOp::verify() {
  if (failed(verifySquare(*this, getMatrix(), getRow(), getColumn())))
    return failure();
  return hasExactly(*this, "the result", dimsOf(*this),
                    subtract(dimsOf(getMatrix()), {getRow(), getColumn()}));
}

void LogDetOp::evaluate(const Evaluation &e) {
  View matrix = e.view(getMatrix()), result = e.view(getResult());
  e.forEachElement({result, matrix.without({getRow(), getColumn()})}, [&](Offsets at) {
    result[at[0]] =
        Augmented(matrix, at[1], getRow(), getColumn(), e.example.size(getRow())).eliminate();
  });
}

/// The transposed inverse, which solves for the columns of an identity matrix.
Value LogDetOp::buildGradient(TensorBuilder &t, unsigned /*operand*/, const Cotangent &result,
                              const BackwardPass &pass) {
  DimAttr other = copyApartFrom(getColumn(), dimsOf(getMatrix()));
  Value identity = t.map({t.iota(getColumn()), t.iota(other)}, [](ScalarBuilder s, ValueRange x) {
    return s.onlyIf(s.equal(x[0], x[1]), s.real(1));
  });
  Value inverse = buildSolve(t, getMatrix(), identity, getColumn(), getRow());
  inverse = t.create<RenameOp>(
      typeOf(inverse).withDims(replaceDim(dimsOf(inverse), other, getColumn())), inverse);
  return t.map(dimsOf(getMatrix()), {result.gradient, inverse}, [&](ScalarBuilder s, ValueRange x) {
    Value term = s.mul(x[0], x[1]);
    return pass.needsGuard(getResult(), result) ? unlessZero(s, x[0], term) : term;
  });
}

SmallVector<Value> LogDetOp::expand(TensorBuilder &t) {
  Elimination elimination(t, getMatrix(), nullptr, getRow(), getColumn());
  EndLoopOp end = elimination.close({elimination.pivot, elimination.countTurns()}, getColumn());
  Value logarithms = t.map(end.getStacks()[0], [](ScalarBuilder s, ValueRange x) {
    return s.create<math::LogOp>(s.create<math::AbsFOp>(x[0]));
  });
  ArrayRef<DimAttr> dims = dimsOf(*this);
  return {t.map(dims, {t.sum(logarithms, dims), t.sum(end.getStacks()[1], dims)},
                [](ScalarBuilder s, ValueRange x) {
                  Value isNegative = s.both(s.equal(s.both(x[1], s.integer(1)), s.integer(1)),
                                            s.less(s.real(-INFINITY), x[0]));
                  return s.select(isNegative, s.real(NAN), x[0]);
                })};
}

} // namespace weft
