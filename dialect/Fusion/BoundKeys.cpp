#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/KeyWindow.h"
#include "dialect/Fusion/MaskBlocks.h"
#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_BOUNDKEYSPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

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
        strip(kernel.getStripAttr()), key(dimsOf(masked).back()), t(kernel) {}

  bool applies() {
    auto inputs = llvm::map_to_vector(elementsBehind(hide.getCondition()), tensorOf);
    // A score that depends on other keys would change if they were left out.
    auto mixesKeys = [&](Operation &op) {
      return op.isBeforeInBlock(masked) &&
             (movesAlong(&op, key) || llvm::is_contained(reducedDims(&op), key));
    };
    return key != strip && weft::includes(alignedDims(inputs), {strip, key}) &&
           llvm::all_of(inputs, isPredicate) && llvm::none_of(*kernel.getBody(), mixesKeys);
  }

  void addBounds(bool listsBlocks) {
    kernel.setKeysAttr(key);
    if (std::optional<KeyWindow> window = KeyWindow::of(hide.getCondition(), strip, key)) {
      kernel.getFirstKeyMutable().assign(window->buildFirst(t));
      kernel.getEndKeyMutable().assign(window->buildEnd(t));
      return;
    }
    noteRewritten(kernel);
    Value blocks = buildMaskBlocks(t, kernel, hide.getCondition(), key);
    if (listsBlocks && llvm::none_of(*kernel.getBody(), readsRange)) {
      kernel.getBlocksMutable().assign(blocks);
      return;
    }
    kernel.getFirstKeyMutable().assign(edgeOf(blocks, Reduction::Min));
    kernel.getEndKeyMutable().assign(edgeOf(blocks, Reduction::Max));
  }

private:
  /// As relative positions do, which need a tile's keys to lie together.
  static bool readsRange(Operation &op) {
    return llvm::any_of(op.getOperands(), [&](Value operand) {
      return llvm::any_of(dimsOf(operand), [&](DimAttr dim) {
        return !isSmallTable(dim) && movesAlong(&op, dim) && operand.getDefiningOp();
      });
    });
  }

  /// For each query, the first key of a block that it or a later one sees. Or the end of those that
  /// it or an earlier one sees.
  Value edgeOf(Value blocks, Reduction kind) {
    bool isFirst = kind == Reduction::Min;
    DimAttr queries = withoutBatch(dimsOf(blocks)).front(), keys = dimsOf(blocks).back();
    Value edges = t.map(dimsOf(blocks), {blocks, t.iota(keys)}, [&](ScalarBuilder s, ValueRange x) {
      Value block = isFirst ? x[1] : s.add(x[1], s.integer(1));
      return s.select(x[0], s.mul(block, s.integer(KernelOp::kMaskBlock)), noEdge(s, kind));
    });
    Value running = runningExtreme(kind, t.reduce(kind, edges, dimsOf(blocks).drop_back()));
    Value block = t.map(t.iota(strip), [](ScalarBuilder s, ValueRange x) {
      return s.create<arith::FloorDivSIOp>(x[0], s.integer(KernelOp::kMaskBlock));
    });
    return t.map(
        {t.gather(running, queries, block, /*orZero=*/false), t.size(key)},
        [](ScalarBuilder s, ValueRange x) { return s.create<arith::MinSIOp>(x[0], x[1]); });
  }

  static Value noEdge(ScalarBuilder s, Reduction kind) {
    return s.integer(kind == Reduction::Min ? INT32_MAX : 0);
  }

  /// The least over each block and all after it, or the greatest over each and all before it.
  Value runningExtreme(Reduction kind, Value ofBlock) {
    DimAttr own = dimsOf(ofBlock).back();
    DimAttr other =
        DimAttr::get(kernel.getContext(), (own.getBaseName() + "$other").str(), own.getSize());
    Value others = t.create<RenameOp>(
        typeOf(ofBlock).withDims(replaceDim(dimsOf(ofBlock), own, other)), ofBlock);
    Value counted =
        t.map(unite(dimsOf(ofBlock), other), {t.iota(own), t.iota(other), others},
              [&](ScalarBuilder s, ValueRange x) {
                Value counts = kind == Reduction::Min ? s.atMost(x[0], x[1]) : s.atMost(x[1], x[0]);
                return s.select(counts, x[2], noEdge(s, kind));
              });
    return t.reduce(kind, counted, dimsOf(ofBlock));
  }

  KernelOp kernel;
  arith::SelectOp hide;
  MapOp masked;
  DimAttr strip, key;
  TensorBuilder t;
};

struct BoundKeys : impl::BoundKeysPassBase<BoundKeys> {
  using BoundKeysPassBase::BoundKeysPassBase;

  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      boundKeysIn(function);
  }

  void boundKeysIn(func::FuncOp function) {
    bool hasBounds = false;
    for (KernelOp kernel : function.getOps<KernelOp>()) {
      arith::SelectOp hide;
      kernel.walk([&](arith::SelectOp select) {
        if (select->hasAttr(kHidesKeysAttr))
          hide = select;
      });
      if (!hide || Hints::of(kernel).allKeys)
        continue;
      DerivedStage stage(kernel, "bounds");
      if (KeyBounder bounder(kernel, hide); bounder.applies()) {
        bounder.addBounds(lists);
        hasBounds = true;
      }
    }
    // Layers, and the backward pass, share their bounds.
    if (hasBounds) {
      IRRewriter rewriter(&getContext());
      DominanceInfo dominance;
      eliminateCommonSubExpressions(rewriter, dominance, function);
      eraseDeadTensors(function.getBody());
    }
  }
};

} // namespace
} // namespace weft
