#pragma once

#include "dialect/IR/SourceNames.h"
#include "frontend/emit/Bounds.h"
#include "frontend/syntax/Ast.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringMap.h"

#include <deque>

namespace weft::frontend {

/// Rounded down.
struct Quotient {
  Linear dividend;
  int64_t divisor = 1;

  bool operator==(const Quotient &) const = default;
};

/// A range of integers. The IR knows only its size, and counts from 0.
struct Dimension {
  enum class Kind : uint8_t { Formula, PerExample, Learned, Memory, Subset, Computed };

  Kind kind = Kind::Formula;
  Linear start = {}, size = {};
  /// Of `a ++ b`.
  Dims parts = {};
  /// The most rows that a memory keeps, or 0 for all.
  int64_t limit = 0;
  /// Of a subset: the dimension that it has some positions of.
  DimAttr whole = {};
  /// Of a computed one: its size is the least of these, and at least 0.
  std::vector<Quotient> bounds = {};
  Name name = {};
  DimAttr attr = {};

  Linear last() const { return start + size - 1; }
  Bounds positions() const { return Bounds::between(start, last()); }
};

class DimensionTable {
public:
  explicit DimensionTable(mlir::MLIRContext &context) : context(context) {}

  /// A declaration that runs again with the same result, as in each layer, gives the same
  /// dimension.
  DimAttr declare(Name name, Dimension dimension);
  /// The batch as a dimension. `range` is where it is first named.
  DimAttr declareExamples(Range range);
  /// A copy has the entry of its original.
  const Dimension &operator[](DimAttr dim) const { return *byName.lookup(dim.getBaseName()); }
  /// The dimensions that inputs, memories, subsets or data size, and from which its size follows.
  Dims rootsOf(DimAttr dim) const;
  /// Creates every `weft.dim`.
  void emit(mlir::OpBuilder &builder) const;

private:
  mlir::MLIRContext &context;
  std::deque<Dimension> dimensions;
  llvm::StringMap<const Dimension *> byName;
};

/// As the author writes them: `seq'` and `[seq, width]`.
inline std::string spell(DimAttr dim) { return sourceName(dim); }
inline std::string spell(llvm::ArrayRef<DimAttr> dims) { return sourceName(dims); }

mlir::FileLineColLoc locate(mlir::MLIRContext *context, const Range &range);

} // namespace weft::frontend
