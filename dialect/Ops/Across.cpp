#include "dialect/IR/Checks.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/Batching.h"

using namespace mlir;
using namespace weft::checks;

namespace weft {

LogicalResult AcrossOp::verify() {
  ArrayRef<DimAttr> own = dimsOf(getInput()), all = dimsOf(*this);
  if (hasPerExample(own))
    return emitOpError() << "expected dimensions that all examples share, found " << spell(own);
  if (all.empty() || !all.front().isExamples() || all.drop_front() != own)
    return emitOpError() << "expected 'examples.all' and then " << spell(own) << ", found "
                         << spell(all);
  return hasElements(*this, "the result", getType(), typeOf(getInput()).getElementType());
}

void AcrossOp::batch() {
  TensorBuilder t(*this);
  Value own = t.broadcast(getInput(), withBatch(typeOf(getInput())).getDims());
  replaceOp(*this, t.create<RenameOp>(getType(), own).getResult());
}

LogicalResult ExampleOp::verify() { return hasOnly(*this, "the result", dimsOf(*this), {}); }

void ExampleOp::batch() {
  TensorBuilder t(*this);
  Value all = t.iota(DimAttr::getExamples(getContext()));
  replaceOp(*this, t.create<RenameOp>(withBatch(getType()), all).getResult());
}

bool readsAcrossBatch(func::FuncOp function) {
  bool reads = false;
  function.walk([&](Operation *op) {
    if (isa_and_present<MapOp>(op->getParentOp()))
      return;
    auto size = dyn_cast<SizeOp>(op);
    reads |=
        (size && size.getDim().isExamples()) || llvm::any_of(op->getResults(), [](Value result) {
          return llvm::any_of(dimsOf(result), std::mem_fn(&DimAttr::isExamples));
        });
  });
  return reads;
}

} // namespace weft
