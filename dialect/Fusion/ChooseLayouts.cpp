#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Builders.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/Transforms/Rules.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_CHOOSELAYOUTSPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

/// So many strided reads of an element repay a transposed copy.
constexpr int64_t kFewestReuses = 16;

bool alignsByName(Operation *op) {
  return isa_and_present<MapOp, ReduceOp, ContractOp, ConstantOp>(op);
}

bool hasFreeLayout(Value value) {
  return alignsByName(value.getDefiningOp()) && llvm::all_of(value.getUsers(), alignsByName) &&
         typeOf(value).isPlain();
}

/// Puts `wanted` last in `seed`, and in the tensors around it that end as it does. It does nothing
/// if elementwise work of that size would then have to transpose.
void moveLast(Value seed, DimAttr wanted) {
  DimAttr last = dimsOf(seed).back();
  llvm::SetVector<Value> moved;
  moved.insert(seed);
  for (size_t next = 0; next < moved.size(); ++next) {
    SmallVector<Operation *> ops(moved[next].getUsers());
    ops.push_back(moved[next].getDefiningOp());
    for (Operation *op : ops) {
      for (Value other : llvm::concat<Value>(op->getOperands(), op->getResults())) {
        if (!typeOf(other).has(wanted) || dimsOf(other).back() != last)
          continue;
        if (hasFreeLayout(other))
          moved.insert(other);
        else if (isa<MapOp>(op) && weft::includes(dimsOf(other), dimsOf(seed)))
          return;
      }
    }
  }
  for (Value value : moved)
    value.setType(typeOf(value).withDims(unite(subtract(dimsOf(value), wanted), wanted)));
}

class ChooseLayouts : public impl::ChooseLayoutsPassBase<ChooseLayouts> {
public:
  using ChooseLayoutsPassBase::ChooseLayoutsPassBase;

  void runOnOperation() override {
    if (hasDatedRules(getOperation()))
      return;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      for (ContractOp op : function.getOps<ContractOp>())
        if (op.getFactors().size() == 2)
          layOutAround(op);
      for (ReduceOp op : function.getOps<ReduceOp>())
        if (auto terms = op->getOperand(0).getDefiningOp<MapOp>())
          transposeReusedInputs(terms);
    }
  }

private:
  bool fillsVector(DimAttr dim) const { return dim.isStatic() && dim.getSize() >= lanes; }

  /// If `value` ends in one of `peers` that is shorter than a vector, puts a longer one last.
  void widen(Value value, ArrayRef<DimAttr> peers) const {
    ArrayRef<DimAttr> dims = dimsOf(value);
    if (!hasFreeLayout(value) || dims.empty() || !dims.back().isStatic() ||
        fillsVector(dims.back()) || !llvm::is_contained(peers, dims.back()))
      return;
    Dims candidates = intersect(dims, peers);
    llvm::erase_if(candidates, [&](DimAttr dim) { return !fillsVector(dim); });
    if (!candidates.empty())
      moveLast(value, candidates.back());
  }

  /// As a matmul packs its RHS: one transposed copy, in place of a strided read for every term.
  void transposeReusedInputs(MapOp terms) const {
    ArrayRef<DimAttr> dims = dimsOf(terms);
    if (dims.empty() || nominalElements(dims.back()) < lanes)
      return;
    OpBuilder builder(terms);
    for (OpOperand &input : inputsOf(terms)) {
      ArrayRef<DimAttr> own = dimsOf(input.get());
      if (!typeOf(input.get()).isPlain() || !typeOf(input.get()).getElementType().isF32() ||
          !llvm::is_contained(own, dims.back()) || own.back() == dims.back() ||
          nominalElements(withoutBatch(subtract(dims, own))) < kFewestReuses)
        continue;
      Value copy = buildBroadcast(builder, terms.getLoc(), input.get(),
                                  unite(subtract(own, dims.back()), dims.back()));
      setHint(copy.getDefiningOp(), &Hints::keep, KeepHint::Store);
      input.set(copy);
    }
  }

  void layOutAround(ContractOp op) const {
    Value left = op.getOperand(0), right = op.getOperand(1);
    if (gathersWindows(left.getDefiningOp()) || gathersWindows(right.getDefiningOp()) ||
        dimsOf(left).empty() || dimsOf(right).empty())
      return;
    // Vectors along a dimension that both factors end in, and that is kept, need no packing.
    if (DimAttr shared = dimsOf(left).back(); shared == dimsOf(right).back() &&
                                              fillsVector(shared) && op.getType().has(shared) &&
                                              dimsOf(op).back() != shared && hasFreeLayout(op))
      moveLast(op, shared);
    for (auto [own, other] : {std::pair(left, right), std::pair(right, left)}) {
      widen(op, subtract(dimsOf(own), dimsOf(other)));
      if (own.getDefiningOp<MapOp>())
        widen(own, reducedDims(op));
    }
  }
};

} // namespace
} // namespace weft
