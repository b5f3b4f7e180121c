#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// Puts the attributes of a kernel and its ops back as they were, when its scope ends.
class Undo {
public:
  explicit Undo(KernelOp kernel) {
    saved.emplace_back(kernel, kernel->getDiscardableAttrDictionary());
    for (mlir::Operation &op : *kernel.getBody())
      saved.emplace_back(&op, op.getDiscardableAttrDictionary());
  }
  Undo(const Undo &) = delete;
  ~Undo() {
    for (auto [op, attributes] : saved)
      op->setDiscardableAttrs(attributes);
  }

  void dismiss() { saved.clear(); }

private:
  llvm::SmallVector<std::pair<mlir::Operation *, mlir::DictionaryAttr>> saved;
};

} // namespace weft
