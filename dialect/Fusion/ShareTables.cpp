#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/ComputedSizes.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/AffineIndex.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SHARETABLESPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

/// A scalar of an elementwise op as a formula over `sources`, which grows by the sizes that it
/// reads. Null if it is not made of sizes, constants, sums and products.
AffineExpr formulaOf(Value value, Dims &sources) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto map = dyn_cast<MapOp>(argument.getOwner()->getParentOp());
    return map ? formulaOf(map.getInputs()[argument.getArgNumber()], sources) : nullptr;
  }
  auto combine = [&](Operation *op, auto operation) -> AffineExpr {
    AffineExpr left = formulaOf(op->getOperand(0), sources),
               right = formulaOf(op->getOperand(1), sources);
    return left && right ? operation(left, right) : nullptr;
  };
  return TypeSwitch<Operation *, AffineExpr>(value.getDefiningOp())
      .Case([&](MapOp map) { return formulaOf(yieldedBy(map), sources); })
      .Case([&](SizeOp size) {
        sources = unite(sources, size.getDim());
        return getAffineDimExpr(llvm::find(sources, size.getDim()) - sources.begin(),
                                value.getContext());
      })
      .Case([&](arith::ConstantIntOp constant) {
        return getAffineConstantExpr(constant.value(), value.getContext());
      })
      .Case([&](arith::AddIOp op) { return combine(op, std::plus()); })
      .Case([&](arith::MulIOp op) { return combine(op, std::multiplies()); })
      .Default(AffineExpr());
}

bool feedsAttention(Value value) {
  return llvm::all_of(value.getUsers(), [](Operation *user) {
    return isa<AttentionOp>(user) || (isa<MapOp>(user) && feedsAttention(user->getResult(0)));
  });
}

/// The tensors over a dimension whose positions are `iota + start`, in one function.
class Table {
public:
  static std::optional<Table> match(IotaOp iota) {
    auto positions = iota->hasOneUse() ? dyn_cast<MapOp>(*iota->user_begin()) : nullptr;
    if (!iota.getDim().isPerExample() || !positions || positions.getInputs().size() != 2 ||
        positions.getBody()->getOperations().size() != 2 ||
        !yieldedBy(positions).getDefiningOp<arith::AddIOp>() ||
        !dimsOf(positions.getInputs()[1]).empty())
      return std::nullopt;
    Table table(iota, positions);
    if (!table.start || !table.start.isPureAffine() || !table.collect() || !table.savesAProduct())
      return std::nullopt;
    // A table is prepared before the call, when no subset has a size.
    if (!ComputedSizes(*iota->getBlock()).neededBy(unite(table.sources, table.dim)).empty())
      return std::nullopt;
    return table;
  }

  void share() {
    DimAttr before = declare("before", -start, sources);
    Dims all = unite(sources, dim);
    DimAttr after = declare(
        "after", start + getAffineDimExpr(llvm::find(all, dim) - all.begin(), dim.getContext()),
        all);
    DimAttr whole = declare(
        "table", getAffineDimExpr(0, dim.getContext()) + getAffineDimExpr(1, dim.getContext()),
        {before, after});

    Value first = positions.getInputs()[1];
    for (GatherOp gather : readers) {
      TensorBuilder t(gather);
      Value index = t.map(
          {gather.getIndices().front(), first, t.size(before)}, [](ScalarBuilder s, ValueRange x) {
            return s.create<arith::AddIOp>(s.create<arith::AddIOp>(x[0], x[1]), x[2]);
          });
      gather.getIndicesMutable().assign(index);
      gather.setDimsAttr(toArray(dim.getContext(), whole));
    }
    for (Operation *op : members)
      op->getResult(0).setType(
          typeOf(op->getResult(0)).withDims(replaceDim(dimsOf(op->getResult(0)), dim, whole)));
    TensorBuilder t(positions);
    replaceOp(positions, t.map({t.iota(whole), t.size(before)}, [](ScalarBuilder s, ValueRange x) {
      return s.create<arith::SubIOp>(x[0], x[1]);
    }));
    iota.erase();
  }

private:
  Table(IotaOp iota, MapOp positions)
      : iota(iota), positions(positions), dim(iota.getDim()),
        start(formulaOf(positions.getInputs()[1], sources)) {}

  /// Only attention computes no more of a table than the band that it reads.
  bool readsBand(GatherOp gather) const {
    Value index = gather.getIndices().front();
    return gather.getIndices().size() == 1 && !gather.getOrZero() && !gather.getType().has(dim) &&
           dependsOnPositionsAlone(index) && feedsAttention(gather) &&
           llvm::all_of(dimsOf(index),
                        [&](DimAttr along) { return slopeAlong(index, along).has_value(); });
  }

  /// Fails unless each position is computed by itself, and only bands are read.
  bool collect() {
    auto has = [&](Value value) { return typeOf(value).has(dim); };
    if (llvm::any_of(iota->getBlock()->getArguments(), has))
      return false;
    for (Operation &op : *iota->getBlock()) {
      bool keeps = llvm::any_of(op.getResults(), has);
      auto gather = dyn_cast<GatherOp>(op);
      if (gather && llvm::is_contained(gather.getDims(), dim)) {
        if (!readsBand(gather))
          return false;
        readers.push_back(gather);
      } else if (keeps && isa<MapOp, ContractOp, ReduceOp, GatherOp, ConstantOp>(op)) {
        members.push_back(&op);
      } else if (&op != iota && (keeps || llvm::any_of(op.getOperands(), has))) {
        return false;
      }
    }
    return true;
  }

  bool savesAProduct() const {
    DenseSet<Value> shared = {MapOp(positions).getResult()};
    auto isShared = [&](Value value) { return shared.contains(value); };
    for (Operation &op : IotaOp(iota)->getBlock()->without_terminator()) {
      auto size = dyn_cast<SizeOp>(op);
      if (op.getNumResults() != 1 || (size && size.getDim().isPerExample()) ||
          !llvm::all_of(op.getOperands(), isShared) ||
          llvm::any_of(subtract(dimsOf(op.getResult(0)), dim), std::mem_fn(&DimAttr::isPerExample)))
        continue;
      if (isa<ContractOp>(op) && llvm::is_contained(members, &op) && !reducedDims(&op).empty())
        return true;
      shared.insert(op.getResult(0));
    }
    return false;
  }

  /// Functions that share the same dimension's table declare it once.
  DimAttr declare(StringRef suffix, AffineExpr formula, ArrayRef<DimAttr> inputs) {
    auto module = iota->getParentOfType<ModuleOp>();
    auto declared =
        DimAttr::get(dim.getContext(), (dim.getBaseName() + "." + suffix).str(), DimAttr::kLearned);
    OpBuilder builder = OpBuilder::atBlockBegin(module.getBody());
    for (DimOp op : module.getOps<DimOp>()) {
      if (op.getDim() == declared)
        return declared;
      builder.setInsertionPointAfter(op);
    }
    DimOp::create(builder, iota.getLoc(), declared,
                  AffineMapAttr::get(AffineMap::get(inputs.size(), 0, formula)),
                  toArray(dim.getContext(), inputs), nullptr);
    return declared;
  }

  IotaOp iota;
  MapOp positions;
  DimAttr dim;
  Dims sources;
  AffineExpr start;
  SmallVector<Operation *> members;
  SmallVector<GatherOp> readers;
};

struct ShareTables : impl::ShareTablesPassBase<ShareTables> {
  void runOnOperation() override {
    eraseDeadTensors(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function->hasAttr(kDifferentiateAttr) && function.getOps<GradOp>().empty())
        for (IotaOp iota : llvm::to_vector(function.getOps<IotaOp>()))
          if (std::optional<Table> table = Table::match(iota))
            table->share();
  }
};

} // namespace
} // namespace weft
