#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/TensorBuilder.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_COPYRESULTSPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

/// Makes `use` read a copy, which is made just before its owner. A gather along the rows makes that
/// kernel go example by example.
void copyOperand(OpOperand &use, bool byExample = false) {
  OpBuilder builder(use.getOwner());
  Value value = use.get();
  Location loc = value.getLoc();
  auto kernel = KernelOp::create(builder, loc, TypeRange(value.getType()), value, DimAttr());
  kernel.setKind(KernelKind::Plain);
  Value source =
      builder.createBlock(&kernel.getBodyRegion(), {}, value.getType(), loc)->getArgument(0);
  if (byExample) {
    TensorBuilder t(builder, kernel);
    DimAttr rows = memoryDim(typeOf(value));
    source = t.gather(source, rows, t.iota(rows), /*orZero=*/false);
  }
  Value copy = buildMap(builder, loc, source,
                        [](OpBuilder &, Location, ValueRange elements) { return elements[0]; });
  if (byExample)
    copy.setType(value.getType());
  YieldOp::create(builder, loc, copy);
  use.set(kernel.getResult(0));
}

bool goesByExample(Operation *op) {
  auto kernel = dyn_cast_if_present<KernelOp>(op);
  return kernel && RowLayout::of(kernel).isPerExample();
}

/// Each example of a memory has its own pages, so no kernel can take their rows as one matrix. Only
/// a memory is batched.
void copyMemoriesForMatrices(func::FuncOp function) {
  DenseMap<Value, Value> copies;
  for (Operation &op : function.front()) {
    for (OpOperand &use : op.getOpOperands()) {
      Value value = use.get();
      if (!typeOf(value).isBatched())
        continue;
      if (isa<StoreOp>(op)) {
        if (!goesByExample(value.getDefiningOp()) || !value.hasOneUse())
          copyOperand(use, /*byExample=*/true);
      } else if (skipRenames(value).getDefiningOp<LoadOp>() && !isa<RenameOp>(op) &&
                 !goesByExample(&op)) {
        if (Value known = copies.lookup(value))
          use.set(known);
        else
          copyOperand(use, /*byExample=*/true);
        copies[value] = use.get();
      }
    }
  }
}

/// Such a kernel reads an element of each input before it writes that element of any result.
bool isElementwise(KernelOp kernel) {
  auto sameDims = [&](Value result) { return dimsOf(result) == dimsOf(kernel.getResult(0)); };
  return llvm::all_of(kernel.getResults(), sameDims) &&
         llvm::all_of(*kernel.getBody(), llvm::IsaPred<MapOp, ConstantOp, IotaOp, SizeOp, YieldOp>);
}

/// Whether every read of `old` is over by the time that `writer` overwrites it with `fresh`.
bool canOverwrite(Value old, Value fresh, KernelOp writer, bool inPlace) {
  return llvm::all_of(old.getUsers(), [&](Operation *user) {
    if (isa<RenameOp>(user))
      return canOverwrite(user->getResult(0), fresh, writer, inPlace);
    if (user == writer)
      return inPlace && old.getType() == fresh.getType() && isElementwise(writer);
    return user->isBeforeInBlock(writer);
  });
}

struct CopyResults : impl::CopyResultsPassBase<CopyResults> {
  using CopyResultsPassBase::CopyResultsPassBase;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    Operation *end = function.front().getTerminator();
    auto stores = llvm::to_vector(function.getOps<StoreOp>());
    copyMemoriesForMatrices(function);

    DenseSet<Value> claimed;
    auto claim = [&](OpOperand &use) {
      Value value = skipRenames(use.get());
      if (!value.getDefiningOp<KernelOp>() || !claimed.insert(value).second)
        copyOperand(use);
    };
    for (StoreOp store : stores)
      claim(store.getValueMutable());
    for (OpOperand &use : end->getOpOperands())
      claim(use);

    DenseMap<Attribute, SmallVector<Value, 1>> loads;
    for (LoadOp load : function.getOps<LoadOp>())
      loads[load.getGlobalAttr()].push_back(load);
    auto isHazard = [&](StoreOp store) {
      Value fresh = skipRenames(store.getValue());
      // A memory's new rows go after its old ones.
      return !typeOf(fresh).isBatched() &&
             !llvm::all_of(loads.lookup(store.getGlobalAttr()), [&](Value old) {
               return canOverwrite(old, fresh, fresh.getDefiningOp<KernelOp>(), inPlace);
             });
    };
    for (StoreOp store : llvm::filter_to_vector(stores, isHazard)) {
      store->moveBefore(end);
      copyOperand(store.getValueMutable());
    }
  }
};

} // namespace
} // namespace weft
