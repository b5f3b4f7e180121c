#pragma once

#include "dialect/IR/TensorBuilder.h"
#include "frontend/emit/Field.h"

namespace weft::frontend {

/// A factor as a table of scores: for each *instance*, which joins one site of each variable that
/// it uses, a score for every combination of their states.
struct FactorTable {
  struct Use {
    Variable *variable = nullptr;
    /// For each of the variable's dimensions, the position that the factor reads.
    llvm::SmallVector<mlir::Value> indices;
    DimAttr states;
    /// An instance then asks only whether the variable has one value. Its states are no and yes.
    bool asksForOneValue = false;

    /// The dimensions at which an instance reads the variable, other than those that it reads in
    /// place, and their indices.
    std::pair<Dims, llvm::SmallVector<mlir::Value>> moved() const;
  };

  /// With `allValues`, every use has a state for each value.
  FactorTable(Emitter &emitter, TensorBuilder &t, const Factor &factor, bool allValues);

  std::vector<Use> uses;
  Dims instance;
  mlir::Value scores;
};

/// `values` at the sites of a use's variable, summed over the instances that meet each. They run
/// over `kept` besides.
mlir::Value sumAtSites(TensorBuilder &t, const FactorTable::Use &use, mlir::Value values,
                       llvm::ArrayRef<DimAttr> instance, llvm::ArrayRef<DimAttr> kept);

/// `values` with one dimension under another name.
mlir::Value renamed(TensorBuilder &t, mlir::Value values, DimAttr from, DimAttr to);

} // namespace weft::frontend
