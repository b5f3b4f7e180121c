#pragma once

#include "lowering/Host/HostOps.h"

namespace weft::host {

/// When a function's buffers are live. Ops count in order, and a loop comes after its body.
class Lifetimes {
public:
  explicit Lifetimes(mlir::func::FuncOp function) {
    function.walk([&](mlir::Operation *op) { positions.try_emplace(op, positions.size()); });
  }

  int positionOf(mlir::Operation *op) const { return positions.at(op); }

  /// The position of its last use, or of the loop which holds that.
  int endOf(mlir::Operation *alloc) const {
    int end = positionOf(alloc);
    for (mlir::Operation *user : alloc->getUsers())
      end = std::max({end, positionOf(alloc->getBlock()->findAncestorOpInBlock(*user)),
                      llvm::isa<ViewOp>(user) ? endOf(user) : 0});
    return end;
  }

private:
  llvm::DenseMap<mlir::Operation *, int> positions;
};

} // namespace weft::host
