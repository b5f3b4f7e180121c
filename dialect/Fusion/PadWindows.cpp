#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/SizeFormula.h"
#include "dialect/IR/Stages.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/AffineIndex.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_PADWINDOWSPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

Value shiftedBy(TensorBuilder &t, Value index, int64_t shift) {
  return t.map(index, [&](ScalarBuilder s, ValueRange x) { return s.add(x[0], s.integer(shift)); });
}

void padSource(GatherOp gather) {
  Dims dims = toDims(gather.getDims()), padded(dimsOf(gather.getSource()));
  SmallVector<std::pair<int64_t, int64_t>> ranges;
  for (auto [dim, index] : llvm::zip_equal(dims, gather.getIndices())) {
    std::optional<std::pair<int64_t, int64_t>> range = fixedRangeOf(index);
    // A window that is mostly outside would repay no copy.
    if (!range || !dim.isStatic() || range->second - range->first > 4 * dim.getSize())
      return;
    ranges.push_back(*range);
  }

  DerivedStage stage(gather, "padded");
  TensorBuilder t(gather);
  Dims widened;
  SmallVector<Value> positions;
  for (auto [dim, index, range] : llvm::zip_equal(dims, gather.getIndicesMutable(), ranges)) {
    auto [low, high] = range;
    if (low >= 0 && high < dim.getSize())
      continue;
    std::string name = llvm::formatv("{0}.padded.{1}", dim.getBaseName(), high - low + 1);
    declareOnce(gather->getParentOfType<ModuleOp>(), gather.getLoc(),
                DimAttr::get(dim.getContext(), name, high - low + 1));
    auto wider = DimAttr::get(dim.getContext(),
                              name + dim.getName().drop_front(dim.getBaseName().size()).str(),
                              high - low + 1);
    widened.push_back(dim);
    positions.push_back(shiftedBy(t, t.iota(wider), low));
    index.set(shiftedBy(t, index.get(), -low));
    *llvm::find(padded, dim) = wider;
    dim = wider;
  }
  if (!widened.empty())
    gather.getSourceMutable().assign(
        t.create<GatherOp>(gather.getType().withDims(padded), gather.getSource(),
                           toArray(gather.getContext(), widened), positions, /*or_zero=*/true));
  gather.setDimsAttr(toArray(gather.getContext(), dims));
  gather.setOrZero(false);
}

struct PadWindows : impl::PadWindowsPassBase<PadWindows> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      bool changed = false;
      for (GatherOp gather : llvm::to_vector(function.getOps<GatherOp>())) {
        if (gather.getOrZero() && gathersWindows(gather) &&
            Hints::of(gather).keep != KeepHint::Store) {
          padSource(gather);
          changed = true;
        }
      }
      if (changed)
        eraseDeadTensors(function.getBody());
    }
  }
};

} // namespace
} // namespace weft
