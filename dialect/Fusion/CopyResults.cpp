#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Builders.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_COPYRESULTSPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

/// Makes `use` read a copy, which is made just before its owner.
void copyOperand(OpOperand &use) {
  OpBuilder builder(use.getOwner());
  Value value = use.get();
  Location loc = value.getLoc();
  auto kernel = KernelOp::create(builder, loc, TypeRange(value.getType()), value, DimAttr());
  kernel.setKind(KernelKind::Plain);
  Block *body = builder.createBlock(&kernel.getBodyRegion(), {}, value.getType(), loc);
  Value copy = buildMap(builder, loc, body->getArguments(),
                        [](OpBuilder &, Location, ValueRange elements) { return elements[0]; });
  YieldOp::create(builder, loc, copy);
  use.set(kernel.getResult(0));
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
      // Only a memory is batched, and the runtime gives it a second buffer.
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
