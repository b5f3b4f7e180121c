#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/KeyWindow.h"
#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/IR/TensorBuilder.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_BOUNDKEYSPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

/// The inputs of an elementwise op that a scalar in its body is computed from.
void collectInputs(Value scalar, llvm::SetVector<BlockArgument> &inputs) {
  if (auto argument = dyn_cast<BlockArgument>(scalar))
    inputs.insert(argument);
  else
    for (Value operand : scalar.getDefiningOp()->getOperands())
      collectInputs(operand, inputs);
}

/// Whether `value` costs no more than a few instructions an element, and needs no storage.
bool isPredicate(Value value) {
  Operation *op = value.getDefiningOp();
  if (auto gather = dyn_cast_if_present<GatherOp>(op); gather && gather.getSource().getDefiningOp())
    return false;
  return !op || (isa<MapOp, GatherOp, IotaOp, SizeOp, ConstantOp>(op) &&
                 llvm::all_of(op->getOperands(), isPredicate));
}

class KeyBounder {
public:
  KeyBounder(KernelOp kernel, arith::SelectOp hide)
      : kernel(kernel), hide(hide), masked(cast<MapOp>(hide->getParentOp())),
        strip(kernel.getStripAttr()), key(dimsOf(masked).back()), t(kernel) {
    collectInputs(hide.getCondition(), scalars);
    for (BlockArgument scalar : scalars)
      inputs.push_back(masked.getOperand(scalar.getArgNumber()));
  }

  bool applies() {
    // A score that depends on other keys would change if they were left out.
    auto mixesKeys = [&](Operation &op) {
      return op.isBeforeInBlock(masked) &&
             (movesAlong(&op, key) || llvm::is_contained(reducedDims(&op), key));
    };
    return weft::includes(alignedDims(inputs), {strip, key}) && llvm::all_of(inputs, isPredicate) &&
           llvm::none_of(*kernel.getBody(), mixesKeys);
  }

  void addBounds() {
    if (std::optional<KeyWindow> window = KeyWindow::of(hide.getCondition(), strip, key)) {
      kernel.getFirstKeyMutable().assign(window->buildFirst(t));
      kernel.getEndKeyMutable().assign(window->buildEnd(t));
    } else {
      addSearchedBounds();
    }
    kernel.setKeysAttr(key);
  }

private:
  /// Tests every pair of a query and a key.
  void addSearchedBounds() {
    Value visible = rebuildMask();
    Value keys = t.iota(key);
    Value first = t.map(dimsOf(visible), {visible, keys, t.size(key)},
                        [](ScalarBuilder s, ValueRange x) { return s.select(x[0], x[1], x[2]); });
    Value end = t.map(dimsOf(visible), {visible, keys}, [](ScalarBuilder s, ValueRange x) {
      return s.select(x[0], s.add(x[1], s.integer(1)), s.integer(0));
    });
    Dims rows = intersect(dimsOf(visible), {DimAttr::getBatch(kernel.getContext()), strip});
    Value firstOfRow = t.reduce(Reduction::Min, first, rows);
    Value endOfRow = t.reduce(Reduction::Max, end, rows);
    kernel.getFirstKeyMutable().assign(runningExtreme(Reduction::Min, firstOfRow));
    kernel.getEndKeyMutable().assign(runningExtreme(Reduction::Max, endOfRow));
  }

  Value rebuildMask() {
    IRMapping tensors;
    tensors.map(kernel.getBody()->getArguments(), kernel.getInputs());
    auto outside = llvm::map_to_vector(
        inputs, [&](Value input) { return cloneBehind(t.getBuilder(), input, tensors); });
    Dims dims = alignedDims(outside);
    Dims leading = intersect({DimAttr::getBatch(kernel.getContext()), strip}, dims);
    dims = unite(unite(leading, subtract(dims, key)), key);
    return t.map(dims, outside, [&](ScalarBuilder s, ValueRange elements) {
      IRMapping mapping;
      mapping.map(scalars, elements);
      return cloneBehind(s.getBuilder(), hide.getCondition(), mapping);
    });
  }

  /// The least over each query and all after it, or the greatest over each and all before it.
  Value runningExtreme(Reduction kind, Value ofRow) {
    DimAttr other =
        DimAttr::get(kernel.getContext(), (strip.getBaseName() + "$other").str(), strip.getSize());
    Value others =
        t.create<RenameOp>(typeOf(ofRow).withDims(replaceDim(dimsOf(ofRow), strip, other)), ofRow);
    bool isLeast = kind == Reduction::Min;
    Value counted =
        t.map(unite(dimsOf(ofRow), other), {t.iota(strip), t.iota(other), others, t.size(key)},
              [&](ScalarBuilder s, ValueRange x) {
                Value counts = isLeast ? s.atMost(x[0], x[1]) : s.atMost(x[1], x[0]);
                return s.select(counts, x[2], isLeast ? x[3] : s.integer(0));
              });
    return t.reduce(kind, counted, dimsOf(ofRow));
  }

  KernelOp kernel;
  arith::SelectOp hide;
  MapOp masked;
  DimAttr strip, key;
  TensorBuilder t;
  llvm::SetVector<BlockArgument> scalars;
  SmallVector<Value> inputs;
};

struct BoundKeys : impl::BoundKeysPassBase<BoundKeys> {
  void runOnOperation() override {
    bool hasBounds = false;
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      arith::SelectOp hide;
      kernel.walk([&](arith::SelectOp select) {
        if (select->hasAttr(kHidesKeysAttr))
          hide = select;
      });
      if (!hide || Hints::of(kernel).allKeys)
        continue;
      DerivedStage stage(kernel, "bounds");
      if (KeyBounder bounder(kernel, hide); bounder.applies()) {
        bounder.addBounds();
        hasBounds = true;
      }
    }
    // Layers, and the backward pass, share their bounds.
    if (hasBounds) {
      IRRewriter rewriter(&getContext());
      eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(), getOperation());
    }
  }
};

} // namespace
} // namespace weft
