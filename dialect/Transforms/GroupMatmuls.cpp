#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/NominalSizes.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_GROUPMATMULS
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// Each is packed and visited in every call, whether or not a row chooses it.
constexpr int64_t kMostGroups = 1024;
constexpr double kSmallestMatrixSide = 8;

/// Matrices over `matrix`, one for each position of `group`, of which each row chooses one.
class Choice {
public:
  /// `op` is a gather from `matrices` or a scatter into them.
  template <typename Op>
  static std::optional<Choice> of(Op op, TensorType matrices, const NominalSizes &sizes) {
    if (op.getIndices().size() != 1 || matrices.isBatched())
      return std::nullopt;
    Choice choice(op.getIndices()[0], toDims(op.getDims())[0], matrices, sizes);
    ArrayRef<DimAttr> rows = dimsOf(choice.index);
    bool fits = typeOf(choice.index).isBatched() && choice.group.getSize() > 1 &&
                choice.group.getSize() <= kMostGroups &&
                matrices.getDims().back() != choice.group &&
                intersect(rows, matrices.getDims()).empty() &&
                llvm::all_of(choice.matrix, std::mem_fn(&DimAttr::isStatic)) &&
                llvm::all_of(rows.drop_front(rows.size() > 1 && rows[1].isPerExample() ? 2 : 1),
                             std::mem_fn(&DimAttr::isStatic));
    return fits ? std::optional(choice) : std::nullopt;
  }

  /// Every row by every matrix, of which each row then picks one result.
  Value multiply(ContractOp op, Value rows, Value matrices) const {
    Dims summed = intersect(matrix, reducedDims(op)), columns = subtract(matrix, summed);
    if (!isRows(rows) || sideOf(rows) != summed || !isSide(summed) || !isSide(columns))
      return {};
    TensorBuilder t(op);
    Dims own = intersect(dimsOf(index), dimsOf(rows));
    Value all = t.contract({rows, matrices}, unite(unite(own, group), columns));
    keepIndex();
    return t.sum(t.gather(all, group, index, unite(dimsOf(index), columns), /*orZero=*/true),
                 dimsOf(op));
  }

  /// A weight gradient, to whose other matrices each row adds zeros.
  Value accumulate(ScatterAddOp op, Value left, Value right) const {
    if (typeOf(left).has(matrix.back()))
      std::swap(left, right);
    if (!isRows(left) || !isRows(right) || !isSide(sideOf(left)) || !isSide(sideOf(right)) ||
        sideOf(left) != subtract(matrix, sideOf(right)) ||
        !weft::includes(dimsOf(op.getUpdates()), dimsOf(index)))
      return {};
    TensorBuilder t(op);
    Value spread =
        t.map(unite(unite(dimsOf(index), group), sideOf(right)), {index, t.iota(group), right},
              [](ScalarBuilder s, ValueRange x) { return s.onlyIf(s.equal(x[0], x[1]), x[2]); });
    keepIndex();
    return t.contract({t.broadcast(left, unite(dimsOf(index), sideOf(left))), spread}, dimsOf(op));
  }

private:
  Choice(Value index, DimAttr group, TensorType matrices, const NominalSizes &sizes)
      : index(index), group(group), matrix(subtract(matrices.getDims(), group)), sizes(sizes) {}

  Dims sideOf(Value tensor) const { return intersect(matrix, dimsOf(tensor)); }
  bool isSide(ArrayRef<DimAttr> dims) const { return sizes.volume(dims) >= kSmallestMatrixSide; }

  /// Whether `tensor` has a vector for each row, though several may share one.
  bool isRows(Value tensor) const {
    auto mayLack = std::mem_fn(&DimAttr::isStatic);
    return weft::includes(unite(dimsOf(index), matrix), dimsOf(tensor)) &&
           llvm::all_of(subtract(dimsOf(index), dimsOf(tensor)), mayLack);
  }

  /// The runtime sorts the rows by it, so it must be in memory.
  void keepIndex() const {
    if (Operation *op = index.getDefiningOp(); isa_and_present<MapOp>(op))
      op->setAttr(kOnceAttr, UnitAttr::get(op->getContext()));
  }

  Value index;
  DimAttr group;
  Dims matrix;
  const NominalSizes &sizes;
};

Value groupProduct(ContractOp op, const NominalSizes &sizes) {
  if (op.getFactors().size() != 2 || !isa<func::FuncOp>(op->getParentOp()))
    return {};
  for (unsigned side : {0, 1}) {
    auto gather = op.getOperand(side).getDefiningOp<GatherOp>();
    std::optional<Choice> choice =
        gather ? Choice::of(gather, gather.getSource().getType(), sizes) : std::nullopt;
    if (Value grouped =
            choice ? choice->multiply(op, op.getOperand(1 - side), gather.getSource()) : Value()) {
      noteRewritten(op);
      noteRewritten(gather);
      return grouped;
    }
  }
  return {};
}

Value groupGradient(ScatterAddOp op, const NominalSizes &sizes) {
  std::optional<Choice> choice = Choice::of(op, op.getType(), sizes);
  SmallVector<Value, 2> factors = factorsOf(op.getUpdates());
  if (!choice || factors.empty() || !op.getUpdates().getDefiningOp<MapOp>() ||
      !isa<func::FuncOp>(op->getParentOp()))
    return {};
  return choice->accumulate(op, factors[0], factors[1]);
}

struct GroupMatmuls : impl::GroupMatmulsBase<GroupMatmuls> {
  void runOnOperation() override {
    if (getOperation()->hasAttr(kFindNanAttr))
      return;
    NominalSizes sizes(getOperation());
    replaceEach<ContractOp>(getOperation(), [&](ContractOp op) { return groupProduct(op, sizes); });
    replaceEach<ScatterAddOp>(getOperation(),
                              [&](ScatterAddOp op) { return groupGradient(op, sizes); });
    eraseDeadTensors(getOperation());
  }
};

} // namespace
} // namespace weft
