#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <map>

namespace weft::meanfield {

/// A constant plus whole multiples of unknowns, which are numbered in the order of their making.
struct Form {
  int64_t constant = 0;
  std::map<int, int64_t> multiples = {};

  bool isConstant() const { return multiples.empty(); }
  bool is(int64_t value) const { return isConstant() && constant == value; }
  Form plus(const Form &other, int64_t times = 1) const;
  Form minus(const Form &other) const { return plus(other, -1); }
  auto operator<=>(const Form &) const = default;
};

struct Interval {
  double low = -HUGE_VAL, high = HUGE_VAL;
};

/// A position in each of some dimensions.
using Point = llvm::SmallDenseMap<DimAttr, Form>;

/// Reads indices and masks at symbolic positions. What is not linear becomes an unknown, the same
/// one wherever the same thing is computed. Index arithmetic is taken not to wrap.
class IndexForms {
public:
  Form unknown(Interval range);
  /// A point with an unknown for each of `dims`.
  Point anywhereIn(llvm::ArrayRef<DimAttr> dims);

  /// The element of an integer or boolean tensor.
  Form at(mlir::Value tensor, const Point &point);
  /// The point of its variable that `use` reads at `point`.
  Point atVariable(mlir::Value use, Point point);

  Interval rangeOf(const Form &form) const;
  /// Supposes from now on that `form` is 0. Returns false if it cannot be.
  bool supposeZero(Form form);
  /// `form` under what is supposed.
  Form rewrite(const Form &form) const;
  /// Whether a comparison was left open that a narrower range of this unknown would settle.
  bool hingesOn(const Form &unknown) const {
    return hinges.contains(unknown.multiples.begin()->first);
  }

private:
  /// An op or a tensor, and the forms that it is applied to.
  using Key = std::tuple<const void *, const void *, std::vector<Form>>;

  Form opaque(const Key &key, Interval range);
  Form compute(mlir::Value tensor, const Point &point, const Key &key);
  Form computeMap(MapOp map, const Point &point);
  std::optional<Form> computeScalar(mlir::Operation *op, llvm::ArrayRef<Form> in);
  std::optional<bool> isPositive(const Form &form);
  std::optional<bool> compare(mlir::arith::CmpIPredicate predicate, const Form &a, const Form &b);
  Interval rangeOfScalar(mlir::Operation *op, llvm::ArrayRef<Form> in);
  void noteOpen(const Form &form);
  Point atSource(mlir::Operation *view, const Point &point);

  std::vector<Interval> ranges;
  std::map<Key, Form> unknowns, elements;
  std::map<int, Form> supposed;
  llvm::SmallDenseSet<int> hinges;
};

} // namespace weft::meanfield
